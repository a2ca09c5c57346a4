// Runs the scheduler on a clock that moves only when a test says so.
// Tasks note what happens to them, and the test asserts afterwards: a failed assertion cannot leave a task's stack.
#pragma once

#include "enclave/task/scheduler.h"
#include "enclave/task/share.h"
#include "enclave/task/timer.h"

#include "unit.h"

#define STEP_NS (50 * NS_PER_US)

static uint64_t clock_ns = NS_PER_S;

static uint64_t read_fake_clock(void) {
    return clock_ns;
}

static inline struct task *spawn(struct share *share, void (*run)(void *), void *argument) {
    scheduler_init(read_fake_clock);
    struct task *task = NULL;
    EXPECT_OK(task_spawn(share, run, argument, &task, unit_err));
    return task;
}

// Does what the enclave's loop does, until the clock has moved by `ns`.
static inline void run_for(uint64_t ns) {
    for (uint64_t end_ns = clock_ns + ns; clock_ns < end_ns;) {
        if (!scheduler_run_slice()) {
            clock_ns = min_u64(timers_next_ns(), end_ns);
            scheduler_note_sleep();
        }
    }
}

static inline void run_until_idle(void) {
    while (scheduler_run_slice()) {
    }
}

// One step of a computation whose estimate is right.
static inline result compute_step(struct err *err) {
    clock_ns += STEP_NS;
    return task_step(STEP_NS, err);
}
