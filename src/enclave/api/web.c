// Requests for apps that export wasi:http/incoming-handler.

#include "enclave/api/web.h"

#include "enclave/apps/attested.h"
#include "enclave/apps/catalog.h"
#include "enclave/apps/hostnames.h"
#include "enclave/calls/call.h"
#include "enclave/task/wipe.h"
#include "enclave/web/visit.h"

#include <string.h>

#define HANDLER_INTERFACE "wasi:http/incoming-handler"
#define HANDLER ((struct function_name){SLICE(HANDLER_INTERFACE), SLICE("handle")})

// The list of exports tells without loading the code.
static struct app *if_web_app(struct app *app) {
    static const char name[] = "\"" HANDLER_INTERFACE "@";
    const struct buf *exports = app ? &app->release->exports : NULL;
    return exports && exports->len && memmem(exports->data, exports->len, name, sizeof name - 1) ? app : NULL;
}

struct app *web_app_of_connection(const struct exchange *exchange) {
    const char *name = SSL_get_servername(exchange->stream.tls, TLSEXT_NAMETYPE_host_name);
    return name ? if_web_app(app_at_host(slice_from_text(name))) : NULL;
}

struct app *web_app_of_host_header(const struct exchange *exchange) {
    return exchange->host.len ? if_web_app(app_at_host(exchange->host)) : NULL;
}

static result check_caller(struct api_request *request, struct call *call, struct err *err) {
    struct release *release = call->app->release;
    REQUIRE(release, err, ERR_NOT_FOUND, "the app '%s' has been removed", call->app->name.text);
    TRY(attested_check_call(release, call->binding, err));
    permit_offer(&call->permit, api_app_token(request));
    return permit_call(&call->permit, call->app, release, HANDLER, err);
}

// It may be the owner's own token, which a guest that passes headers on would give away.
static const char *header_to_hide(const struct api_request *request, const struct call *call) {
    struct slice token;
    if (!permit_needs_token(call->release, HANDLER)) {
        return NULL;
    }
    return http_head_find(exchange_head(request->exchange), "x-app-auth", &token) == 1 ? "x-app-auth" : "authorization";
}

static result admit_and_run(struct api_request *request, struct call *call, struct visit *visit,
                            const struct instance_caller *caller, struct err *err) {
    TRY(call_admit(call, request_cost_bytes() + request->exchange->gathered.capacity, err));
    const struct component_export *handler = visit_find_handler(call_component(call));
    REQUIRE(handler, err, ERR_NOT_FOUND, "the app '%s' does not export " HANDLER_INTERFACE "; call it under /rpc/",
            call->app->name.text);
    visit->hidden_header = header_to_hide(request, call);
    return call_run(call, handler, caller, err);
}

static result serve(struct api_request *request, struct call *call, struct slice prefix, struct err *err) {
    TRY(check_caller(request, call, err));
    REQUIRE(call->app->release, err, ERR_NOT_FOUND, "the app '%s' has been removed", call->app->name.text);
    uint64_t timeout_ms = release_limit(call->app->release, LIMIT_TIMEOUT_MS);
    DEFER(visit_end) struct visit visit = {request->exchange, prefix};
    struct instance_caller caller = visit_begin(&visit);
    struct task_scope outer =
        task_scope_enter((struct task_scope){.deadline_ns = task_now_ns() + timeout_ms * NS_PER_MS});
    result outcome = admit_and_run(request, call, &visit, &caller, err);
    task_scope_leave(&outer);
    call_finish(call);
    return call_explain(call, visit_finish(&visit, outcome, err), timeout_ms, err);
}

static result serve_in_app(struct api_request *request, struct app *found, struct slice prefix, struct err *err) {
    TRY(tenant_check_active(found->tenant, err));
    TRY(binding_check_app(&request->exchange->binding, name_slice(&found->name), err));
    DEFER(app_dropp) struct app *app = app_hold(found);
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.share = &app->share, .account = &app->account});
    DEFER(call_end) struct call call = {.app = app, .binding = &request->exchange->binding};
    result outcome = serve(request, &call, prefix, err);
    wipe_freed_memory();
    if (!request->exchange->has_replied) {
        api_reply(request, outcome, err);
    }
    return OK;
}

result web_serve_at_host(struct api_request *request, struct app *app, struct err *err) {
    return serve_in_app(request, app, SLICE(""), err);
}

result web_serve_at_prefix(struct api_request *request, struct err *err) {
    struct app *app = NULL;
    TRY(catalog_find(request->parts[0], &app, err));
    struct slice path = request->exchange->path;
    return serve_in_app(request, app, slice_take_up_to(&path, sizeof "/apps/" - 1 + request->parts[0].len), err);
}
