// Tasks: coroutines on the enclave's one thread, each with its own stack, so that their code reads straight down.
//
// A task runs until it waits or has used its slice. Timeouts and cancellation are error returns from task_wait and
// task_step, so ordinary cleanups run. Never call either on a Wasmtime fiber, or from inside a library's callback.
// Outside any task (start-up, unit tests, the compiling instance) task_step and task_pause do nothing.
#pragma once

#include "base/err.h"
#include "base/list.h"
#include "enclave/task/wait_cause.h"

struct account;
struct share;
struct task;

#define TASK_STACK_BYTES (60 * KIB)
#define TASK_SLICE_NS (250 * NS_PER_US)
// Work on bytes is cut into steps of at most this size.
#define TASK_STEP_BYTES (64 * KIB)
#define NO_DEADLINE UINT64_MAX

// What a task is busy with, for the report of the longest stall.
enum activity {
    ACTIVITY_OTHER,
    ACTIVITY_MESSAGES,
    ACTIVITY_HANDSHAKE,
    ACTIVITY_HTTP,
    ACTIVITY_GUEST,
    ACTIVITY_JSON,
    ACTIVITY_FETCH,
    ACTIVITY_DEPLOY,
    ACTIVITY_LOAD,
    ACTIVITY_WIPE,
    ACTIVITY_STORE,
    ACTIVITY_SEARCH,
    ACTIVITY_COUNT,
};

// Tasks that wait for something to change. Zeroed memory is an empty queue. It must outlive its waiters.
struct waitq {
    struct list waiters;
    enum wait_cause cause;  // what the metrics say of those who now begin to wait
};

// Starts run(argument) as a task in `share`. `out`, unless NULL, gets a handle that is valid until `run` returns.
// The task gets its stack only when its turn comes, so a long run queue is cheap.
RESULT task_spawn(struct share *share, void (*run)(void *), void *argument, struct task **out, struct err *err);
// NULL outside any task.
struct task *task_current(void);

// Monotonic time as of the start of this slice. Reading the real clock can leave the enclave, so only the scheduler
// does.
uint64_t task_now_ns(void);

// Sleeps until the queue is woken, so call it in a loop that checks the condition. ERR_TIMEOUT at `deadline_ns` or at
// the task's own deadline, whichever is first; ERR_CANCELLED, now and in every later wait, once the task is cancelled.
// A NULL queue just sleeps.
RESULT task_wait(struct waitq *queue, uint64_t deadline_ns, struct err *err);
// The same for a wait that must be seen through: neither deadlines nor cancellation make it fail.
void task_wait_firmly(struct waitq *queue);
void waitq_wake_one(struct waitq *queue);
void waitq_wake_all(struct waitq *queue);

// Counts work just done, as an estimate in nanoseconds, and lets others run if the slice is used up. Cheap enough for
// inner loops. Fails like task_wait when the task is cancelled or past its deadline.
RESULT task_step(uint64_t cost_ns, struct err *err);
// The same for work that has to finish, such as wiping. It never fails.
void task_pause(uint64_t cost_ns);
// Lets others run first.
void task_yield(void);
// Counts work without ever switching, so it is safe on a fiber. True once the slice is used up.
bool task_spend(uint64_t cost_ns);
// How much more work may be counted before that. 0 outside any task.
uint64_t task_slice_left_ns(void);

// Makes the task's waits and steps fail, unless it has committed.
void task_cancel(struct task *task);
// Marks the current task as about to do something that must not stop half way: from now on it cannot be cancelled,
// until task_uncommit. Its deadline still holds. Fails if it was cancelled already.
RESULT task_commit(struct err *err);
void task_uncommit(void);

// Whose time and memory the current task uses, and until when. Zero fields are left as they are.
struct task_scope {
    struct share *share;
    struct account *account;  // pays for the task's large allocations
    uint64_t deadline_ns;
    bool is_entered;
};
// Applies `scope` and returns what it replaced: DEFER(task_scope_leave) struct task_scope outer =
// task_scope_enter(...). Entering another share waits for a turn in it; leaving never waits.
struct task_scope task_scope_enter(struct task_scope scope);
void task_scope_leave(struct task_scope *outer);
// For a task that is to work for the current one.
struct task_scope task_scope_current(void);
// The deadline of the current scope.
uint64_t task_deadline_ns(void);

// Returns the previous activity, so that the caller can put it back.
enum activity task_set_activity(enum activity activity);

static inline void task_restore_activity(const enum activity *previous) {
    task_set_activity(*previous);
}

// Sets the activity until the end of the enclosing block.
#define TASK_ACTIVITY(which)                                                                                           \
    DEFER(task_restore_activity) __attribute__((unused)) enum activity outer_activity_ = task_set_activity(which)
