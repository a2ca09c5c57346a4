// Calls, and the schema that describes them.

#include "enclave/api/handlers.h"
#include "enclave/apps/attested.h"
#include "enclave/apps/call.h"
#include "enclave/apps/catalog.h"
#include "enclave/auth/staff.h"
#include "enclave/json/lift.h"
#include "enclave/json/lookup.h"
#include "enclave/json/lower.h"
#include "enclave/json/schema.h"
#include "enclave/task/wipe.h"
#include "wire/url.h"

#include <inttypes.h>

struct rpc {
    struct api_request *request;
    struct call call;
    char function[FUNCTION_PATH_MAX_BYTES + 1];  // as the caller spells it; empty if that cannot be decoded
    struct slice arguments;
    struct buf body;        // holds them, unless they came with the head
    struct charge reading;  // on the app's inbox
};

static void rpc_end(struct rpc *rpc) {
    buf_free(&rpc->body);
    charge_end(&rpc->reading);
    call_end(&rpc->call);
    wipe_freed_memory();
}

static size_t reading_cost_bytes(void) {
    return request_cost_bytes() + EXCHANGE_GATHER_BYTES + TLS_RECORD_BYTES;
}

static size_t body_cost_bytes(const struct rpc *rpc) {
    return round_up(exchange_body_size(rpc->request->exchange), ARENA_PAGE_BYTES);
}

static bool try_to_make_room(void *context) {
    struct rpc *rpc = context;
    struct err refusal;
    return !failed(
        charge_begin(&rpc->reading, &rpc->call.app->inbox, reading_cost_bytes() + body_cost_bytes(rpc), &refusal));
}

static result read_large_body(struct rpc *rpc, struct err *err) {
    struct exchange *exchange = rpc->request->exchange;
    struct app *app = rpc->call.app;
    TRY(exchange_check_body_size(exchange, 0, rpc->body.limit, err));
    REQUIRE(reading_cost_bytes() + body_cost_bytes(rpc) <= account_ceiling(&app->inbox), err, ERR_LIMIT,
            "a body of %" PRIu64 " bytes can never fit: this app has at most %zu bytes of memory for requests",
            exchange_body_size(exchange), account_ceiling(&app->inbox));
    TRY(gate_pass(&app->readers, try_to_make_room, rpc, &app->inbox, reading_cost_bytes(), "the request's body", err));
    // The body's part of the charge makes way for the body itself.
    account_refund(&app->inbox, body_cost_bytes(rpc));
    rpc->reading.bytes -= body_cost_bytes(rpc);
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.account = &app->inbox});
    TRY(exchange_read_all(exchange, &rpc->body, err));
    rpc->arguments = buf_slice(&rpc->body);
    return OK;
}

static result read_arguments(struct rpc *rpc, struct err *err) {
    struct exchange *exchange = rpc->request->exchange;
    TRY(exchange_has_whole_body(exchange) ? exchange_read(exchange, &rpc->arguments, err) : read_large_body(rpc, err));
    TASK_ACTIVITY(ACTIVITY_JSON);
    return json_check(rpc->arguments, err);
}

static result write_arguments(void *context, struct place arguments, struct err *err) {
    struct rpc *rpc = context;
    TASK_ACTIVITY(ACTIVITY_JSON);
    TRY(json_lower_arguments(rpc->arguments, arguments, err));
    // The call may wait for a long time, and other requests can use the room.
    if (rpc->body.len) {
        buf_free(&rpc->body);
        wipe_freed_memory();
        gates_retry();
    }
    return OK;
}

static result read_result(void *context, struct value returned, struct err *err) {
    const struct rpc *rpc = context;
    TASK_ACTIVITY(ACTIVITY_JSON);
    return json_lift_reply(returned, &rpc->request->reply, err);
}

static result find_function(const struct rpc *rpc, const struct component_export **out, struct err *err) {
    struct slice encoded = rpc->request->parts[1];
    *out = component_find_export(call_component(&rpc->call), slice_from_text(rpc->function));
    REQUIRE(*out, err, ERR_NOT_FOUND, "the app '%s' has no function '%s'", rpc->call.app->name.text,
            PRINTABLE(encoded));
    REQUIRE(json_can_call(&(*out)->type), err, ERR_UNSUPPORTED,
            "'%s' takes or returns a resource, which JSON has no form for", PRINTABLE(encoded));
    return OK;
}

static result explain(const struct call *call, result outcome, uint64_t timeout_ms, struct err *err) {
    REQUIRE(outcome.code != ERR_TIMEOUT, err, ERR_TIMEOUT, "the call passed its deadline of %" PRIu64 " ms (--timeout)",
            timeout_ms);
    // Once the function has been called, no status may suggest that the request was merely turned away.
    REQUIRE(!failed(outcome) || (outcome.code != ERR_TRAP && !call->has_entered), err, ERR_TRAP, "call failed: %s",
            err->message);
    return outcome;
}

static result admit_and_run(struct rpc *rpc, struct err *err) {
    rpc->call.argument_bytes = rpc->arguments.len;
    TRY(call_admit(&rpc->call, rpc->reading.account ? 0 : request_cost_bytes() + rpc->arguments.len, err));
    charge_end(&rpc->reading);
    const struct component_export *function = NULL;
    TRY(find_function(rpc, &function, err));
    return call_run(&rpc->call, function, &(struct instance_caller){write_arguments, read_result, rpc}, err);
}

static result current_release(const struct rpc *rpc, struct release **out, struct err *err) {
    *out = rpc->call.app->release;
    REQUIRE(*out, err, ERR_NOT_FOUND, "the app '%s' has been removed", rpc->call.app->name.text);
    return OK;
}

static struct function_name asked_function(const struct rpc *rpc) {
    return function_name_parse(slice_from_text(rpc->function));
}

static result check_caller(struct rpc *rpc, struct slice token, struct err *err) {
    struct release *release = NULL;
    TRY(current_release(rpc, &release, err));
    TRY(attested_check_call(release, rpc->call.binding, err));
    permit_offer(&rpc->call.permit, token);
    return permit_call(&rpc->call.permit, rpc->call.app, release, asked_function(rpc), err);
}

// Enclave OS's clients put an identity provider's token in the body, and may send the platform's in the head.
static bool may_token_follow(const struct rpc *rpc, struct slice token) {
    const struct release *release = rpc->call.app->release;
    enum staff_role role = STAFF_NONE;
    struct err refusal;
    return release && release->issuer &&
           (!token.len || (staff_may_own(token) && !failed(staff_verify(token, &role, &refusal))));
}

static result check_head(struct rpc *rpc, struct err *err) {
    struct slice token = api_app_token(rpc->request);
    result checked = check_caller(rpc, token, err);
    return checked.code == ERR_UNAUTHENTICATED && may_token_follow(rpc, token) ? OK : checked;
}

static result check_body(struct rpc *rpc, struct err *err) {
    struct release *release = NULL;
    struct json_string in_body = {0};
    TRY(current_release(rpc, &release, err));
    if (rule_for_function(&release->settings.rule, asked_function(rpc)).kind != POLICY_PUBLIC) {
        struct lookup arguments;
        TRY(lookup_root(rpc->arguments, &arguments, err));
        TRY(lookup_member_string(arguments, "app_auth", &in_body, err));
    }
    // No token has a character that JSON must escape.
    return check_caller(rpc, in_body.len ? in_body.raw : api_app_token(rpc->request), err);
}

static result call_function(struct rpc *rpc, struct err *err) {
    if (!url_decode(rpc->request->parts[1], rpc->function, sizeof rpc->function)) {
        rpc->function[0] = '\0';
    }
    TRY(exchange_has_whole_body(rpc->request->exchange) ? OK : check_head(rpc, err));
    rpc->request->is_call = false;
    TRY(read_arguments(rpc, err));
    rpc->request->is_call = true;
    TRY(check_body(rpc, err));
    struct release *release = NULL;
    TRY(current_release(rpc, &release, err));
    uint64_t timeout_ms = release_limit(release, LIMIT_TIMEOUT_MS);
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.deadline_ns = task_now_ns() + timeout_ms * NS_PER_MS});
    return explain(&rpc->call, admit_and_run(rpc, err), timeout_ms, err);
}

static result describe(struct rpc *rpc, struct err *err) {
    struct call *call = &rpc->call;
    struct release *release = NULL;
    TRY(current_release(rpc, &release, err));
    permit_offer(&call->permit, api_app_token(rpc->request));
    TRY(permit_schema(&call->permit, call->app, release, err));
    call->needs_no_guest = true;
    TRY(call_admit(call, request_cost_bytes(), err));
    TRY(permit_schema(&call->permit, call->app, call->release, err));
    TASK_ACTIVITY(ACTIVITY_JSON);
    return json_schema_reply(call_component(call), name_slice(&call->app->name), &rpc->request->reply, err);
}

// Everything from here to the reply's last byte is on the app's time and memory.
static result in_app(struct api_request *request, result (*work)(struct rpc *, struct err *), struct err *err) {
    struct app *found = NULL;
    TRY(catalog_find(request->parts[0], &found, err));
    DEFER(app_dropp) struct app *app = app_hold(found);
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.share = &app->share, .account = &app->account});
    DEFER(rpc_end) struct rpc rpc = {
        request, {.app = app, .binding = &request->exchange->binding}, .body = buf_with_limit(EXCHANGE_BODY_MAX_BYTES)};
    result outcome = work(&rpc, err);
    call_finish(&rpc.call);
    buf_free(&rpc.body);
    api_reply(request, outcome, err);
    return OK;
}

result rpc_call(struct api_request *request, struct err *err) {
    request->is_call = true;
    return in_app(request, call_function, err);
}

result rpc_schema(struct api_request *request, struct err *err) {
    return in_app(request, describe, err);
}
