// One call of an app, from admission to the end of its guest. The task must be in the app's share and account.
#pragma once

#include "enclave/apps/permit.h"
#include "enclave/attest/binding.h"
#include "enclave/component/instance.h"
#include "enclave/task/group.h"
#include "enclave/task/nudge.h"

// DEFER(call_end) struct call call = {.app = app}. It may not be moved. The caller holds the app.
struct call {
    struct app *app;
    struct binding *binding;  // of the connection that it came over, if any
    size_t argument_bytes;    // an estimate of the guest memory that the arguments will take
    bool needs_no_guest;      // it only looks at the component
    struct permit permit;     // offer it the caller's token
    struct release *release;  // from admission on
    bool has_entered;         // the function has been called, so repeating the call may not be safe

    uint64_t queued_at_ns;
    struct account guest;
    struct account runtime;
    struct charge request;
    struct nudge events;
    struct task_group fetches;
    bool is_running;
};

// Waits until the call's starting memory is reserved, and loads the code. Until then, the app's inbox is charged
// `waiting_bytes`. ERR_BUSY if there is no room in time, ERR_NOT_FOUND if the app is removed meanwhile, and
// ERR_MISDIRECTED if it is no longer what the connection was shown.
RESULT call_admit(struct call *call, size_t waiting_bytes, struct err *err);

static inline const struct component *call_component(const struct call *call) {
    return call->release->code.component;
}

// Runs the function in a fresh instance, if the rule of the admitted release lets the caller. Afterwards its memory is
// wiped and its place is free for the next call, so neither the component nor `function` may be used again.
RESULT call_run(struct call *call, const struct component_export *function, const struct instance_caller *caller,
                struct err *err);
// Words the outcome of admitting and running a call, under a deadline of `timeout_ms`, for its caller.
RESULT call_explain(const struct call *call, result outcome, uint64_t timeout_ms, struct err *err);
// Frees the call's place early, for one that runs nothing.
void call_finish(struct call *call);
void call_end(struct call *call);

struct call_counts {
    uint64_t running;
    uint64_t total;
};
struct call_counts call_counts(void);
