#include "enclave/routes.h"

#include "enclave/api/access.h"
#include "enclave/api/handlers.h"
#include "enclave/api/web.h"
#include "enclave/apps/state.h"
#include "enclave/auth/staff.h"
#include "enclave/docs/tokens.h"
#include "enclave/mini/routes.h"
#include "enclave/monitor/tokens.h"
#include "enclave/platform/tally.h"

#include <stdio.h>

struct route {
    const char *method;  // `*` stands for any
    const char *path;    // `*` stands for one segment, and `**` for all the rest
    enum access access;
    result (*handle)(struct api_request *request, struct err *err);
    bool (*is_wanted)(const struct api_request *request);  // if set, it chooses between this row and a later one
};

static const struct route routes[] = {
    {"POST", "/rpc/*/**", ACCESS_APP_RULE, rpc_call},
    {"GET", "/rpc/*/schema", ACCESS_APP_RULE, rpc_schema},
    {"*", "/apps/*", ACCESS_APP_RULE, web_serve_at_prefix},
    {"*", "/apps/*/", ACCESS_APP_RULE, web_serve_at_prefix},
    {"*", "/apps/*/**", ACCESS_APP_RULE, web_serve_at_prefix},
    {"GET", "/healthz", ACCESS_ANYONE, health_get},
    {"POST", RATLS_PATH, ACCESS_ANYONE, attest_post},

    {"GET", "/v1/state", ACCESS_CLOSED_TENANT, state_get},
    {"POST", "/v1/state/recover", ACCESS_CLOSED_TENANT, state_post_recover},
    {"GET", "/v1/apps", ACCESS_TENANT, apps_list},
    {"PUT", "/v1/apps/*", ACCESS_TENANT, apps_put},
    {"DELETE", "/v1/apps/*", ACCESS_TENANT, apps_delete},
    {"GET", "/v1/apps/*/secrets", ACCESS_TENANT, secrets_list},
    {"PUT", "/v1/apps/*/secrets/*", ACCESS_TENANT, secrets_put},
    {"DELETE", "/v1/apps/*/secrets/*", ACCESS_TENANT, secrets_delete},
    {"GET", "/v1/apps/*/tokens", ACCESS_TENANT, tokens_list},
    {"POST", "/v1/apps/*/tokens", ACCESS_TENANT, tokens_post},
    {"DELETE", "/v1/apps/*/tokens/*", ACCESS_TENANT, tokens_delete},
    {"GET", "/v1/apps/*/hosts", ACCESS_TENANT, hosts_list},
    {"PUT", "/v1/apps/*/hosts/*", ACCESS_TENANT, hosts_put},
    {"DELETE", "/v1/apps/*/hosts/*", ACCESS_TENANT, hosts_delete},
    {"GET", "/v1/apps/*/client-certs", ACCESS_TENANT, client_certs_list},
    {"PUT", "/v1/apps/*/client-certs/*", ACCESS_TENANT, client_certs_put},
    {"DELETE", "/v1/apps/*/client-certs/*", ACCESS_TENANT, client_certs_delete},
    {"GET", "/v1/apps/*/logs", ACCESS_TENANT, logs_get},

    {"GET", "/v1/docs", ACCESS_TENANT, collections_get},
    {"PUT", "/v1/docs/*", ACCESS_TENANT, collections_put},
    {"DELETE", "/v1/docs/*", ACCESS_TENANT, collections_delete},
    {"GET", "/v1/docs/*/tokens", ACCESS_TENANT, collection_tokens_get},
    {"POST", "/v1/docs/*/tokens", ACCESS_TENANT, collection_tokens_post},
    {"DELETE", "/v1/docs/*/tokens/*", ACCESS_TENANT, collection_tokens_delete},
    {"GET", "/v1/docs/*/grants", ACCESS_TENANT, grants_get},
    {"PUT", "/v1/docs/*/grants/*", ACCESS_TENANT, grants_put},
    {"DELETE", "/v1/docs/*/grants/*", ACCESS_TENANT, grants_delete},
    {"GET", "/v1/docs/*/documents", ACCESS_READER, documents_list},
    {"POST", "/v1/docs/*/documents", ACCESS_WRITER, uploads_post},
    {"DELETE", "/v1/docs/*/documents", ACCESS_WRITER, documents_delete_prefix},
    {"GET", "/v1/docs/*/documents/**", ACCESS_READER, documents_get},
    {"PUT", "/v1/docs/*/documents/**", ACCESS_WRITER, uploads_put},
    {"DELETE", "/v1/docs/*/documents/**", ACCESS_WRITER, documents_delete},
    {"POST", "/v1/docs/*/search", ACCESS_READER, searches_post},

    {"GET", "/v1/tenants", ACCESS_OPERATOR, tenants_list},
    {"PUT", "/v1/tenants/*", ACCESS_OPERATOR, tenants_put},
    {"PUT", "/v1/tenants/*/limits", ACCESS_OPERATOR, tenants_put_limits},
    {"PUT", "/v1/tenants/*/suspended", ACCESS_OPERATOR, tenants_put_suspended},
    {"DELETE", "/v1/tenants/*", ACCESS_OPERATOR, tenants_delete},
    {"GET", "/v1/metrics", ACCESS_MONITORING, metrics_get},

    {"GET", "/metrics", ACCESS_METRICS, prometheus_get, prometheus_is_wanted},
    {"GET", "/v1/activity", ACCESS_METRICS, activity_get},
    {"GET", "/v1/metrics/tokens", ACCESS_TENANT, metrics_tokens_get},
    {"POST", "/v1/metrics/tokens", ACCESS_TENANT, metrics_tokens_post},
    {"DELETE", "/v1/metrics/tokens/*", ACCESS_TENANT, metrics_tokens_delete},

    {"POST", "/data", ACCESS_BY_COMMAND, mini_data_post},
    {"GET", "/api/v1/mcp/tools", ACCESS_APP_RULE, mini_tools_get},
    {"GET", "/api/v1/mcp/tools/", ACCESS_APP_RULE, mini_tools_get},
    {"POST", "/api/v1/mcp/tools/**", ACCESS_APP_RULE, mini_tools_post},
    {"GET", "/readyz", ACCESS_MINI_MONITORING, mini_ready_get},
    {"GET", "/status", ACCESS_MINI_MONITORING, mini_status_get},
    {"GET", "/metrics", ACCESS_MINI_MONITORING, mini_metrics_get},
    {"PUT", "/attestation-servers", ACCESS_MINI_MANAGER, mini_attestation_servers_put},
    {"POST", "/shutdown", ACCESS_MINI_MANAGER, mini_shutdown_post},
};

static bool path_matches(const char *route_path, struct slice path, struct slice parts[API_PARTS_MAX]) {
    struct slice pattern = slice_from_text(route_path);
    for (size_t count = 0; slice_skip_prefix(&pattern, "/");) {
        if (!slice_skip_prefix(&path, "/")) {
            return false;
        }
        struct slice pattern_rest = pattern;
        struct slice path_rest = path;
        struct slice wanted = slice_take_up_to(&pattern, slice_take_field(&pattern_rest, '/').len);
        size_t len = slice_is(wanted, "**") ? path.len : slice_take_field(&path_rest, '/').len;
        struct slice segment = slice_take_up_to(&path, len);
        if (wanted.len && wanted.data[0] == '*' && segment.len) {
            parts[count++] = segment;
        } else if (!slice_equal(wanted, segment)) {
            return false;
        }
    }
    return !path.len;
}

// NULL if there is none.
static const struct route *find_route(struct api_request *request) {
    struct slice method = slice_from_text(exchange_head(request->exchange)->method);
    method = slice_is(method, "HEAD") ? SLICE("GET") : method;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if ((route->method[0] == '*' || slice_is(method, route->method)) &&
            path_matches(route->path, request->exchange->path, request->parts) &&
            (!route->is_wanted || route->is_wanted(request))) {
            return route;
        }
    }
    return NULL;
}

static result refuse_unrouted(struct api_request *request, struct err *err) {
    struct slice path = request->exchange->path;
    char allowed[API_FIELDS_MAX_BYTES / 2] = "";
    int allowed_len = 0;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (!route->is_wanted && path_matches(route->path, path, request->parts)) {
            allowed_len +=
                snprintf(allowed + allowed_len, sizeof allowed - allowed_len, "%s%s", allowed_len ? ", " : "",
                         strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method);
        }
    }
    REQUIRE(allowed_len, err, ERR_NOT_FOUND, "there is no route %s", PRINTABLE(path));
    request->exchange->refusal = 405;
    api_add_field(request, "Allow: %s", allowed);
    return FAIL(err, ERR_MALFORMED, "%s takes %s", PRINTABLE(path), allowed);
}

static void run(struct api_request *request, const struct route *route) {
    struct err err;
    result outcome =
        access_needs_open_tenant(route->access) ? state_require(request->tenant, api_bearer_token(request), &err) : OK;
    outcome = failed(outcome) ? outcome : route->handle(request, &err);
    if (!request->exchange->has_replied) {
        api_reply(request, outcome, &err);
    }
    buf_free(&request->reply);
}

static result run_as_tenant(struct api_request *request, const struct route *route, struct err *err) {
    DEFER(api_leave_tenant) struct api_stay stay = {0};
    TRY(api_enter_tenant(request, &stay, err));
    run(request, route);
    return OK;
}

// Going by the path, so that no route which names an app can be left out.
static bool names_an_app(const struct route *route) {
    struct slice path = slice_from_text(route->path);
    return slice_skip_prefix(&path, "/rpc/*") || slice_skip_prefix(&path, "/v1/apps/*");
}

static bool is_our_token(struct slice token) {
    struct tenant *tenant = NULL;
    struct err unknown;
    return token.len && (collection_token_is_one(token) || metrics_token_is_one(token) || staff_may_own(token) ||
                         tenant_authenticate(token, &tenant, &unknown).code != ERR_UNAUTHENTICATED);
}

// At an app's host name every path is the app's, but for attesting and calling it, and for requests with a token of
// ours. Otherwise an app that had the server's own name would be handed other tenants' tokens and secrets.
static bool stays_ours(const struct api_request *request, const struct route *route) {
    struct slice path = slice_from_text(route->path);
    return route->handle == attest_post || slice_skip_prefix(&path, "/rpc/") ||
           slice_skip_prefix(&path, "/api/v1/mcp/") ||
           (route->handle != web_serve_at_prefix && is_our_token(api_bearer_token(request)));
}

static struct app *find_web_app(const struct api_request *request, const struct route *route) {
    struct app *app = web_app_of_connection(request->exchange);
    if (app) {
        return route && stays_ours(request, route) ? NULL : app;
    }
    // The client was shown another certificate than the app's, so none of our routes is given away.
    return route ? NULL : web_app_of_host_header(request->exchange);
}

static result dispatch(struct api_request *request, struct err *err) {
    const struct route *route = find_route(request);
    struct app *web_app = find_web_app(request, route);
    if (web_app) {
        return web_serve_at_host(request, web_app, err);
    }
    if (!route) {
        return refuse_unrouted(request, err);
    }
    TRY(names_an_app(route) ? binding_check_app(&request->exchange->binding, request->parts[0], err) : OK);
    bool may_be_a_call = route->access == ACCESS_APP_RULE || route->access == ACCESS_BY_COMMAND;
    TRY(mini_check_transport(request, err));
    TRY(may_be_a_call ? OK : binding_check_attested(&request->exchange->binding, err));
    TRY(api_authorise(request, route->access, err));
    if (request->tenant && access_is_for_tenants(route->access)) {
        return run_as_tenant(request, route, err);
    }
    run(request, route);
    return OK;
}

void routes_handle(struct exchange *exchange) {
    tally.requests++;
    struct api_request request = api_request_new(exchange);
    struct err err;
    result dispatched = dispatch(&request, &err);
    if (failed(dispatched)) {
        api_reply(&request, dispatched, &err);
    }
    collection_dropp(&request.collection);
    tenant_dropp(&request.tenant);
}

void routes_refuse(struct exchange *exchange, const struct err *cause) {
    struct api_request request = api_request_new(exchange);
    api_reply(&request, (result){cause->code}, cause);
}
