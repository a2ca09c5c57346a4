#include "enclave/api/api.h"

#include "enclave/api/handlers.h"
#include "enclave/apps/state.h"
#include "enclave/auth/staff.h"
#include "enclave/docs/tokens.h"

#include <stdio.h>

enum access {
    ACCESS_NOBODY,
    ACCESS_ANYONE,
    ACCESS_APP_RULE,       // the handler asks apps/permit.h
    ACCESS_TENANT,         // the handler runs on that tenant's time and memory
    ACCESS_CLOSED_TENANT,  // the same, even if its state is not open
    ACCESS_READER,         // as ACCESS_TENANT, or with a token of the collection that the route names
    ACCESS_WRITER,         // the same, if that token may write
    ACCESS_OPERATOR,
    ACCESS_MONITORING,  // the operator, or a token with the monitoring role
};

struct route {
    const char *method;
    const char *path;  // `*` stands for one segment, and `**` for all the rest
    enum access access;
    result (*handle)(struct api_request *request, struct err *err);
};

static const struct route routes[] = {
    {"POST", "/rpc/*/**", ACCESS_APP_RULE, rpc_call},
    {"GET", "/rpc/*/schema", ACCESS_APP_RULE, rpc_schema},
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
        if (wanted.data[0] == '*' && segment.len) {
            parts[count++] = segment;
        } else if (!slice_equal(wanted, segment)) {
            return false;
        }
    }
    return !path.len;
}

static result find_route(struct api_request *request, const struct route **out, struct err *err) {
    struct slice path = request->exchange->path;
    struct slice method = slice_from_text(exchange_head(request->exchange)->method);
    method = slice_is(method, "HEAD") ? SLICE("GET") : method;
    char allowed[API_FIELDS_MAX_BYTES / 2] = "";
    int allowed_len = 0;
    for (*out = routes; *out < routes + COUNT_OF(routes); ++*out) {
        if (!path_matches((*out)->path, path, request->parts)) {
            continue;
        }
        if (slice_is(method, (*out)->method)) {
            return OK;
        }
        allowed_len += snprintf(allowed + allowed_len, sizeof allowed - allowed_len, "%s%s", allowed_len ? ", " : "",
                                (*out)->method);
    }
    REQUIRE(allowed_len, err, ERR_NOT_FOUND, "there is no route %s", PRINTABLE(path));
    request->exchange->refusal = 405;
    api_add_field(request, "Allow: %s", allowed);
    return FAIL(err, ERR_MALFORMED, "%s takes %s", PRINTABLE(path), allowed);
}

static bool needs_open_tenant(enum access access) {
    return access == ACCESS_TENANT || access == ACCESS_READER || access == ACCESS_WRITER;
}

static bool is_for_tenants(enum access access) {
    return needs_open_tenant(access) || access == ACCESS_CLOSED_TENANT;
}

// A manager becomes the operator. A monitoring token is nobody's, and leaves `tenant` NULL.
static result authenticate(struct slice token, enum access access, struct tenant **tenant, struct err *err) {
    result found = tenant_authenticate(token, tenant, err);
    if (found.code != ERR_UNAUTHENTICATED || !staff_may_own(token)) {
        return found;
    }
    enum staff_role role = STAFF_NONE;
    TRY(staff_verify(token, &role, err));
    if (role == STAFF_MANAGER) {
        return tenant_find(SLICE(OPERATOR_NAME), tenant, err);
    }
    REQUIRE(role == STAFF_MONITORING && access == ACCESS_MONITORING, err, ERR_DENIED, "%s role required",
            access == ACCESS_MONITORING ? "monitoring" : "manager");
    return OK;
}

static result authorise_by_collection(struct api_request *request, struct slice token, enum access access,
                                      struct err *err) {
    enum collection_access given = COLLECTION_READ;
    TRY(collection_token_verify(token, &request->collection, &given, err));
    const struct name *name = &request->collection->name;
    REQUIRE((access == ACCESS_READER || access == ACCESS_WRITER) && slice_equal(request->parts[0], name_slice(name)),
            err, ERR_DENIED, "this token reaches only the documents of the collection '%s'", name->text);
    REQUIRE(access == ACCESS_READER || given == COLLECTION_WRITE, err, ERR_DENIED, "this token may only read");
    request->has_collection_token = true;
    request->tenant = tenant_hold(request->collection->tenant);
    return OK;
}

static result authorise(struct api_request *request, enum access access, struct err *err) {
    if (access == ACCESS_ANYONE || access == ACCESS_APP_RULE) {
        return OK;
    }
    struct slice token = api_bearer_token(request);
    struct tenant *tenant = NULL;
    REQUIRE(token.len, err, ERR_UNAUTHENTICATED, "this route needs a token, as 'Authorization: Bearer TOKEN'");
    if (collection_token_is_one(token)) {
        return authorise_by_collection(request, token, access, err);
    }
    TRY(authenticate(token, access, &tenant, err));
    if (!tenant) {
        return OK;
    }
    request->tenant = tenant_hold(tenant);
    bool is_for_operator = access == ACCESS_OPERATOR || access == ACCESS_MONITORING;
    REQUIRE(is_for_tenants(access) || (is_for_operator && tenant_is_operator(tenant)), err, ERR_DENIED,
            "only the operator may do this, with the token in admin.token");
    return OK;
}

static void run(struct api_request *request, const struct route *route) {
    struct err err;
    result outcome =
        needs_open_tenant(route->access) ? state_require(request->tenant, api_bearer_token(request), &err) : OK;
    outcome = failed(outcome) ? outcome : route->handle(request, &err);
    if (!request->exchange->has_replied) {
        api_reply(request, outcome, &err);
    }
    buf_free(&request->reply);
}

static result run_as_tenant(struct api_request *request, const struct route *route, struct err *err) {
    struct tenant *tenant = request->tenant;
    // One request always gets in, so that a tenant whose memory is all in use can still remove an app.
    DEFER(charge_end) struct charge charge = {0};
    TRY(charge_begin(&charge, &tenant->account, tenant->running_requests ? request_cost_bytes() : 0, err));
    tenant->running_requests++;
    struct task_scope outer =
        task_scope_enter((struct task_scope){.share = &tenant->share, .account = &tenant->account});
    run(request, route);
    task_scope_leave(&outer);
    tenant->running_requests--;
    return OK;
}

// Going by the path, so that no route which names an app can be left out.
static bool names_an_app(const struct route *route) {
    struct slice path = slice_from_text(route->path);
    return slice_skip_prefix(&path, "/rpc/*") || slice_skip_prefix(&path, "/v1/apps/*");
}

static result dispatch(struct api_request *request, struct err *err) {
    const struct route *route = NULL;
    TRY(find_route(request, &route, err));
    TRY(names_an_app(route) ? binding_check_app(&request->exchange->binding, request->parts[0], err) : OK);
    TRY(route->access == ACCESS_APP_RULE ? OK : binding_check_attested(&request->exchange->binding, err));
    TRY(authorise(request, route->access, err));
    if (is_for_tenants(route->access)) {
        return run_as_tenant(request, route, err);
    }
    run(request, route);
    return OK;
}

void api_handle(struct exchange *exchange) {
    struct api_request request = api_request_new(exchange);
    struct err err;
    result dispatched = dispatch(&request, &err);
    if (failed(dispatched)) {
        api_reply(&request, dispatched, &err);
    }
    collection_dropp(&request.collection);
    tenant_dropp(&request.tenant);
}

void api_refuse(struct exchange *exchange, const struct err *cause) {
    struct api_request request = api_request_new(exchange);
    api_reply(&request, (result){cause->code}, cause);
}
