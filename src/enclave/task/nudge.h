// Tells one task that something it may care about has changed. A nudge that comes while the task is not waiting is
// kept, so the task may take steps between looking and waiting.
#pragma once

#include "enclave/task/task.h"

// Start from zeroed memory.
struct nudge {
    struct waitq queue;
    bool is_pending;
};

// Accepts NULL. It never switches task, so it is safe on a fiber and between slices.
static inline void nudge_send(struct nudge *nudge) {
    if (nudge) {
        nudge->is_pending = true;
        waitq_wake_all(&nudge->queue);
    }
}

// Returns once there has been a nudge since the last return. Fails as task_wait does. The queue's cause holds
// for this wait alone.
static inline RESULT nudge_wait(struct nudge *nudge, uint64_t deadline_ns, struct err *err) {
    result waited = nudge->is_pending ? task_step(0, err) : task_wait(&nudge->queue, deadline_ns, err);
    nudge->is_pending = false;
    nudge->queue.cause = WAIT_OTHER;
    return waited;
}
