#include "enclave/api/invocation.h"

#include "enclave/apps/annotations.h"
#include "enclave/apps/attested.h"
#include "enclave/apps/catalog.h"
#include "enclave/apps/hostnames.h"
#include "enclave/auth/staff.h"
#include "enclave/json/lower.h"
#include "enclave/task/sliced.h"
#include "enclave/task/wipe.h"
#include "wire/url.h"

#include <inttypes.h>

static void invocation_end(struct invocation *invocation) {
    buf_free(&invocation->body);
    charge_end(&invocation->reading);
    call_end(&invocation->call);
    wipe_freed_memory();
}

static size_t reading_cost_bytes(void) {
    return request_cost_bytes() + EXCHANGE_GATHER_BYTES + TLS_RECORD_BYTES;
}

static size_t body_cost_bytes(const struct invocation *invocation) {
    return round_up(exchange_body_size(invocation->request->exchange), ARENA_PAGE_BYTES);
}

static bool try_to_make_room(void *context) {
    struct invocation *invocation = context;
    struct err refusal;
    return !failed(charge_begin(&invocation->reading, &invocation->call.app->inbox,
                                reading_cost_bytes() + body_cost_bytes(invocation), &refusal));
}

static result read_large_body(struct invocation *invocation, struct err *err) {
    struct exchange *exchange = invocation->request->exchange;
    struct app *app = invocation->call.app;
    TRY(exchange_check_body_size(exchange, 0, invocation->body.limit, err));
    REQUIRE(reading_cost_bytes() + body_cost_bytes(invocation) <= account_ceiling(&app->inbox), err, ERR_LIMIT,
            "a body of %" PRIu64 " bytes can never fit: this app has at most %zu bytes of memory for requests",
            exchange_body_size(exchange), account_ceiling(&app->inbox));
    TRY(gate_pass(&app->readers, try_to_make_room, invocation, &app->inbox, reading_cost_bytes(), "the request's body",
                  err));
    // The body's part of the charge makes way for the body itself.
    account_refund(&app->inbox, body_cost_bytes(invocation));
    invocation->reading.bytes -= body_cost_bytes(invocation);
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.account = &app->inbox});
    TRY(sliced_reserve(&invocation->body, exchange_body_size(exchange), "the body", err));
    buf_put(&invocation->body, invocation->opening);
    TRY(exchange_read_all(exchange, &invocation->body, err));
    invocation->document = buf_slice(&invocation->body);
    return OK;
}

static result read_document(struct invocation *invocation, struct err *err) {
    struct exchange *exchange = invocation->request->exchange;
    invocation->document = invocation->opening;
    if (!exchange_has_whole_body(exchange)) {
        TRY(read_large_body(invocation, err));
    } else if (!invocation->opening.len) {
        TRY(exchange_read(exchange, &invocation->document, err));
    }
    TASK_ACTIVITY(ACTIVITY_JSON);
    return json_check(invocation->document, err);
}

static result unwrap(struct invocation *invocation, struct err *err) {
    TRY(lookup_root(invocation->document, &invocation->holder, err));
    invocation->arguments = invocation->holder;
    return invocation->dialect->unwrap ? invocation->dialect->unwrap(invocation, invocation->holder, err) : OK;
}

static result write_arguments(void *context, struct place arguments, struct err *err) {
    struct invocation *invocation = context;
    TASK_ACTIVITY(ACTIVITY_JSON);
    TRY(invocation->dialect->lower(invocation->arguments, arguments, err));
    // The call may wait for a long time, and other requests can use the room.
    if (invocation->body.len) {
        buf_free(&invocation->body);
        wipe_freed_memory();
        gates_retry();
    }
    return OK;
}

static result read_result(void *context, struct value returned, struct err *err) {
    const struct invocation *invocation = context;
    TASK_ACTIVITY(ACTIVITY_JSON);
    return invocation->dialect->lift(returned, &invocation->request->reply, err);
}

static result find_function(const struct invocation *invocation, const struct component_export **out, struct err *err) {
    struct slice path = slice_from_text(invocation->function);
    *out = component_find_export(call_component(&invocation->call), path);
    REQUIRE(*out, err, ERR_NOT_FOUND, "the app '%s' has no function '%s'", invocation->call.app->name.text,
            PRINTABLE(path));
    REQUIRE(json_can_call(&(*out)->type), err, ERR_UNSUPPORTED,
            "'%s' takes or returns a resource, which JSON has no form for", PRINTABLE(path));
    return OK;
}

static result admit_and_run(struct invocation *invocation, struct err *err) {
    invocation->call.argument_bytes = invocation->document.len;
    TRY(call_admit(&invocation->call, invocation->reading.account ? 0 : request_cost_bytes() + invocation->document.len,
                   err));
    charge_end(&invocation->reading);
    const struct component_export *function = NULL;
    TRY(find_function(invocation, &function, err));
    return call_run(&invocation->call, function, &(struct instance_caller){write_arguments, read_result, invocation},
                    err);
}

result invocation_release(const struct invocation *invocation, struct release **out, struct err *err) {
    *out = invocation->call.app->release;
    REQUIRE(*out, err, ERR_NOT_FOUND, "the app '%s' has been removed", invocation->call.app->name.text);
    return OK;
}

static struct function_name asked_function(const struct invocation *invocation) {
    return function_name_parse(slice_from_text(invocation->function));
}

static result check_caller(struct invocation *invocation, struct slice token, struct err *err) {
    struct release *release = NULL;
    TRY(invocation_release(invocation, &release, err));
    TRY(attested_check_call(release, invocation->call.binding, err));
    permit_offer(&invocation->call.permit, token);
    return permit_call(&invocation->call.permit, invocation->call.app, release, asked_function(invocation), err);
}

// Enclave OS's clients put an identity provider's token in the body, and may send the platform's in the head.
static bool may_token_follow(const struct invocation *invocation, struct slice token) {
    const struct release *release = invocation->call.app->release;
    enum staff_role role = STAFF_NONE;
    struct err refusal;
    return release && release->issuer &&
           (!token.len || (staff_may_own(token) && !failed(staff_verify(token, &role, &refusal))));
}

static result check_head(struct invocation *invocation, struct err *err) {
    result checked = check_caller(invocation, invocation->token, err);
    return checked.code == ERR_UNAUTHENTICATED && may_token_follow(invocation, invocation->token) ? OK : checked;
}

static result check_body(struct invocation *invocation, struct err *err) {
    struct release *release = NULL;
    struct json_string in_body = {0};
    TRY(invocation_release(invocation, &release, err));
    if (permit_needs_token(release, asked_function(invocation))) {
        TRY(lookup_member_string(invocation->holder, "app_auth", &in_body, err));
    }
    // No token has a character that JSON must escape.
    return check_caller(invocation, in_body.len ? in_body.raw : invocation->token, err);
}

static result call_function(struct invocation *invocation, struct err *err) {
    struct api_request *request = invocation->request;
    bool is_call = request->is_call;
    TRY(exchange_has_whole_body(request->exchange) ? OK : check_head(invocation, err));
    // A body that cannot be read is a failure of HTTP, unless the route has one status for all failures.
    request->is_call = is_call && request->failure_status;
    TRY(read_document(invocation, err));
    request->is_call = is_call;
    TRY(unwrap(invocation, err));
    TRY(check_body(invocation, err));
    struct release *release = NULL;
    TRY(invocation_release(invocation, &release, err));
    uint64_t timeout_ms = release_limit(release, LIMIT_TIMEOUT_MS);
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.deadline_ns = task_now_ns() + timeout_ms * NS_PER_MS});
    return call_explain(&invocation->call, admit_and_run(invocation, err), timeout_ms, err);
}

static result describe(struct invocation *invocation, struct err *err) {
    struct call *call = &invocation->call;
    struct release *release = NULL;
    TRY(invocation_release(invocation, &release, err));
    permit_offer(&call->permit, invocation->token);
    TRY(permit_schema(&call->permit, call->app, release, err));
    call->needs_no_guest = true;
    TRY(call_admit(call, request_cost_bytes(), err));
    TRY(permit_schema(&call->permit, call->app, call->release, err));
    DEFER(buf_free) struct buf annotations = {0};
    TRY(app_annotations_read(call->app, call->release, &annotations, err));
    const struct extras *extras = &call->release->settings.extras;
    char hostname[URL_HOST_MAX_BYTES + 1];
    ASSERT(slice_to_text(hostnames_first(call->app), hostname, sizeof hostname));
    struct description about = {
        .name = name_slice(&call->app->name),
        .hostname = slice_from_text(hostname),
        .annotations = buf_slice(&annotations),
        .has_tools = !extras_get(extras, EXTRA_HIDES_TOOLS).len,
        .configure = extras_get(extras, EXTRA_CONFIGURE),
    };
    TASK_ACTIVITY(ACTIVITY_JSON);
    return invocation->dialect->describe(call_component(call), &about, &invocation->request->reply, err);
}

result invocation_in_app(struct invocation *invocation, result (*work)(struct invocation *, struct err *),
                         struct err *err) {
    struct api_request *request = invocation->request;
    struct app *found = NULL;
    TRY(binding_check_app(&request->exchange->binding, invocation->app_name, err));
    TRY(catalog_find(invocation->app_name, &found, err));
    DEFER(app_dropp) struct app *app = app_hold(found);
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.share = &app->share, .account = &app->account});
    invocation->call.app = app;
    invocation->call.binding = &request->exchange->binding;
    invocation->body = buf_with_limit(EXCHANGE_BODY_MAX_BYTES);
    result outcome = work(invocation, err);
    call_finish(&invocation->call);
    buf_free(&invocation->body);
    api_reply(request, outcome, err);
    invocation_end(invocation);
    return OK;
}

result invocation_call(struct invocation *invocation, struct err *err) {
    return invocation_in_app(invocation, call_function, err);
}

result invocation_describe(struct invocation *invocation, struct err *err) {
    return invocation_in_app(invocation, describe, err);
}

result invocation_decode_function(struct invocation *invocation, struct slice encoded, struct err *err) {
    REQUIRE(
        url_decode(encoded, invocation->function, sizeof invocation->function), err, ERR_NOT_FOUND,
        "the app '%s' has no function '%s': the name is badly percent-encoded, or longer than the limit of %d bytes",
        PRINTABLE(invocation->app_name), PRINTABLE(encoded), FUNCTION_PATH_MAX_BYTES);
    return OK;
}
