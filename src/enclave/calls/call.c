#include "enclave/calls/call.h"

#include "enclave/apps/attested.h"
#include "enclave/apps/configuration.h"
#include "enclave/apps/refresh.h"
#include "enclave/calls/spare_fiber.h"
#include "enclave/engine/sandbox.h"
#include "enclave/files/files.h"
#include "enclave/guest/call.h"
#include "enclave/guest/console.h"
#include "enclave/task/wipe.h"
#include "enclave/tenants/crowd.h"

#include <inttypes.h>

#define WASM_PAGE_BYTES (64 * KIB)
// Calls that run need a little more on their way: a connection, a response, a second fiber to receive it.
#define ROOM_TO_FINISH_BYTES (512 * KIB)

static struct call_counts counts;

// A guest that always grows should wait for that memory here, and not fail for lack of it later. One large call among
// small ones changes nothing.
static size_t likely_memory_bytes(const struct call *call, const struct release *release) {
    size_t with_arguments = release->needs.memory_bytes;
    if (call->argument_bytes > WASM_PAGE_BYTES / 2) {
        with_arguments += round_up(call->argument_bytes + WASM_PAGE_BYTES, WASM_PAGE_BYTES);
    }
    size_t likely = max_u64(with_arguments, min_u64(release->recent_peaks[0], release->recent_peaks[1]));
    size_t with_slack = likely + sandbox_slack_bytes(likely) / WASM_PAGE_BYTES * WASM_PAGE_BYTES;
    bool has_room = with_slack + release->needs.guest_bytes <= account_ceiling(&call->guest);
    return likely > release->needs.memory_bytes && has_room ? with_slack : likely;
}

static bool prepay(struct account *account, size_t bytes) {
    struct err refusal;
    return bytes <= account_headroom(account) && !failed(account_prepay(account, bytes, &refusal));
}

static bool reserve_guest(struct call *call, const struct release *release) {
    const struct component_needs *needs = &release->needs;
    size_t likely = needs->guest_bytes + likely_memory_bytes(call, release) - needs->memory_bytes;
    // What is only likely is worth waiting for only if the end of another call can bring it.
    bool is_worth_waiting = call->app->tenant->running_calls && likely <= account_ceiling(&call->guest);
    return prepay(&call->runtime, needs->runtime_bytes) &&
           ((prepay(&call->guest, likely) && arena_could_fit(likely)) ||
            (!is_worth_waiting && prepay(&call->guest, needs->guest_bytes)));
}

static bool leaves_room_to_finish(const struct app *app) {
    return !app->running_calls || account_headroom(&app->account) >= ROOM_TO_FINISH_BYTES;
}

static void unreserve(struct call *call) {
    account_release_prepaid(&call->guest);
    account_release_prepaid(&call->runtime);
}

static bool try_to_admit(void *context) {
    struct call *call = context;
    struct app *app = call->app;
    struct release *release = app->release;
    if (!release) {
        return true;
    }
    crowd_note(app->tenant);
    app->guests.limit = release_limit(release, LIMIT_APP_MEMORY);
    release->connections_max = release_limit(release, LIMIT_CONNECTIONS);
    release->egress_deadline_ms = release_limit(release, LIMIT_EGRESS_DEADLINE_MS);
    if (app->running_calls >= release_limit(release, LIMIT_CALLS) || !code_pin(&release->code, &app->tenant->account)) {
        return false;
    }
    struct err refusal;
    if (failed(charge_begin(&call->request, &app->account, request_cost_bytes(), &refusal)) ||
        !(call->needs_no_guest || (reserve_guest(call, release) && leaves_room_to_finish(app) &&
                                   spare_fiber_reserve(call, release->needs.runtime_bytes))) ||
        !account_is_within_share(&app->tenant->account)) {
        unreserve(call);
        charge_end(&call->request);
        code_unpin(&release->code);
        return false;
    }
    call->release = release_hold(release);
    call->is_running = true;
    app->running_calls++;
    app->tenant->running_calls++;
    counts.running++;
    return true;
}

static result admit(struct call *call, size_t waiting_bytes, struct err *err) {
    struct app *app = call->app;
    account_init(&call->guest, &app->guests, "the call's memory", SIZE_MAX);
    account_init(&call->runtime, &app->account, "the call's memory", SIZE_MAX);
    TRY(refresh_await(app, err));
    TRY(gate_pass(&app->callers, try_to_admit, call, &app->inbox, waiting_bytes,
                  "another call within the app's limits on calls and memory", err));
    REQUIRE(call->release, err, ERR_NOT_FOUND, "the app '%s' has been removed", app->name.text);
    TRY(call->binding ? binding_check_claims(call->binding, &call->release->claims, err) : OK);
    REQUIRE(!call->release->is_stale, err, ERR_BUSY, "the app's code is about to be compiled again");
    result loaded = code_load(&call->release->code, err);
    call->release->is_stale = call->release->is_stale || loaded.code == ERR_HOST || loaded.code == ERR_IO;
    TRY_CTX(loaded, err, "cannot load the app's code");
    return OK;
}

result call_admit(struct call *call, size_t waiting_bytes, struct err *err) {
    call->queued_at_ns = task_now_ns();
    result admitted = admit(call, waiting_bytes, err);
    if (failed(admitted) && call->release && call->release->is_stale) {
        // The code turned out to be lost or altered, and the second try waits for it to be compiled again.
        call_finish(call);
        charge_end(&call->request);
        admitted = admit(call, waiting_bytes, err);
    }
    call->app->counters.refusals += admitted.code == ERR_BUSY;
    return admitted;
}

// Passes a caller's functions on, and notes when the arguments are in.
struct watched_caller {
    const struct instance_caller *caller;
    struct call *call;
    bool has_returned_err;
};

static result write_arguments(void *context, struct place arguments, struct err *err) {
    const struct watched_caller *watched = context;
    const struct instance_caller *caller = watched->caller;
    result written = caller->write_arguments ? caller->write_arguments(caller->context, arguments, err) : OK;
    if (written.code == ERR_TRAP) {
        err_prefix(err, "the guest failed while allocating memory for its arguments (its memory limit is %zu bytes)",
                   watched->call->app->guests.limit);
    }
    watched->call->has_entered = !failed(written);
    return written;
}

static result read_result(void *context, struct value returned, struct err *err) {
    struct watched_caller *watched = context;
    watched->call->has_entered = true;
    uint32_t index = CASE_OK;
    TRY(returned.type && returned.type->kind == TYPE_RESULT ? value_case(returned, &index, NULL, err) : OK);
    watched->has_returned_err = index == CASE_ERROR;
    return watched->caller->read_result(watched->caller->context, returned, err);
}

static result run(struct call *call, struct instance *instance, const struct component_export *function,
                  const struct instance_caller *caller, struct files_user *files, struct err *err) {
    TRY(instance_start(instance, err));
    call->has_entered = !function->type.parameters->member_count;
    struct watched_caller watched = {caller, call};
    result called =
        instance_call(instance, function, &(struct instance_caller){write_arguments, read_result, &watched}, err);
    REQUIRE(called.code != ERR_TRAP || call->has_entered || !instance_usage(instance).crowded_out_bytes, err,
            ERR_MEMORY, "%s", err->message);
    TRY(called);
    bool has_configured =
        !watched.has_returned_err &&
        configuration_is_done_by(call->release, function_name_new(function->interface, function->name));
    // The gate must not be found open after a crash that took the configuration's files.
    TRY(has_configured ? files_sync(files, err) : OK);
    return has_configured ? configuration_complete(call->app, call->release, err) : OK;
}

// Not what a caller gets wrong: anyone could fill the log with that.
static bool is_worth_logging(const struct call *call, result outcome) {
    return outcome.code == ERR_TRAP || outcome.code == ERR_TIMEOUT ||
           (failed(outcome) && outcome.code != ERR_CANCELLED && call->has_entered);
}

static result before_nesting(void *call, size_t bytes, struct err *err) {
    return spare_fiber_await(call, bytes, err);
}

result call_run(struct call *call, const struct component_export *function, const struct instance_caller *caller,
                struct err *err) {
    TASK_ACTIVITY(ACTIVITY_GUEST);
    struct release *release = call->release;
    TRY(attested_check_call(release, call->binding, err));
    TRY(permit_call(&call->permit, call->app, release, function_name_new(function->interface, function->name), err));
    struct files_user files = {&call->app->data, &call->app->account};
    struct guest_call context = {
        .app = call->app,
        .release = release,
        .output = &call->app->output,
        .usage = &call->app->usage,
        .egress = release->egress,
        .data = &call->app->data,
        .files = &files,
        .caller = &call->permit.caller,
        .binding = call->binding,
        .attested_caller = call->binding ? &call->binding->caller : NULL,
        .events = &call->events,
        .fetches = &call->fetches,
        // A call can outlive its release, and must not see secrets that were set for a stricter one.
        .has_secrets = !rule_has(&release->settings.rule, RULE_UNRULED),
        .config = buf_slice(&release->settings.config),
    };
    struct instance_limits limits = {
        .fuel = release_limit(release, LIMIT_FUEL),
        .guest_account = &call->guest,
        .runtime_account = &call->runtime,
        .handles_max = (uint32_t)release_limit(release, LIMIT_HANDLES),
        .table_elements_max = (uint32_t)release_limit(release, LIMIT_TABLE_ELEMENTS),
        .memory_hint_bytes = likely_memory_bytes(call, release),
        .before_nesting = before_nesting,
        .owner = call,
    };
    counts.total++;
    call->app->tenant->calls++;
    struct instance *instance = NULL;
    result outcome = instance_new(call_component(call), &limits, &context, &instance, err);
    if (!failed(outcome)) {
        outcome = run(call, instance, function, caller, &files, err);
        console_end(&context);
        if (is_worth_logging(call, outcome)) {
            console_report(&context, function, err, instance_trace(instance));
        }
        struct instance_usage usage = instance_usage(instance);
        release->recent_peaks[1] = release->recent_peaks[0];
        release->recent_peaks[0] = max_u64(usage.memory_peak_bytes, usage.crowded_out_bytes);
        // The memory stays on the call's account until it has been wiped. This cannot be refused: it is in use.
        struct err impossible;
        ignore(account_prepay(&call->guest, call->guest.used, &impossible));
        instance_retire(instance);
        buf_free(&context.keys);
        task_group_join(&call->fetches);
        wipe_freed_memory();
        // A failure of the call itself is the one to report.
        result stored = files_leave(&files, failed(outcome) ? &(struct err){0} : err);
        outcome = failed(outcome) ? outcome : stored;
        counters_add(&call->app->counters, &call->app->account,
                     (struct ended_call){function, usage.fuel, call->queued_at_ns, failed(outcome)});
    }
    task_uncommit();
    call_finish(call);
    return outcome;
}

result call_explain(const struct call *call, result outcome, uint64_t timeout_ms, struct err *err) {
    REQUIRE(outcome.code != ERR_TIMEOUT, err, ERR_TIMEOUT, "the call passed its deadline of %" PRIu64 " ms (--timeout)",
            timeout_ms);
    // Once the function has been called, no status may suggest that the request was merely turned away.
    REQUIRE(!failed(outcome) || (outcome.code != ERR_TRAP && !call->has_entered), err, ERR_TRAP, "call failed: %s",
            err->message);
    return outcome;
}

void call_finish(struct call *call) {
    if (!call->is_running) {
        return;
    }
    call->is_running = false;
    unreserve(call);
    arena_disown(&call->guest);
    arena_disown(&call->runtime);
    code_unpin(&call->release->code);
    release_drop(TAKE(call->release));
    call->app->running_calls--;
    call->app->tenant->running_calls--;
    counts.running--;
    spare_fiber_release(call);
    gates_retry();
}

void call_end(struct call *call) {
    call_finish(call);
    charge_end(&call->request);
    permit_end(&call->permit);
}

struct call_counts call_counts(void) {
    return counts;
}
