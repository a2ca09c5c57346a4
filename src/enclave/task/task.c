#include "enclave/task/task.h"

#include "enclave/memory/arena.h"
#include "enclave/memory/heap.h"
#include "enclave/memory/ledger.h"
#include "enclave/memory/sanitizer.h"
#include "enclave/memory/stack.h"
#include "enclave/task/scheduler.h"
#include "enclave/task/share.h"
#include "enclave/task/timer.h"

#include <stdlib.h>

#define SAVED_REGISTERS 6
#define STACK_RETRY_NS (5 * NS_PER_MS)

void task_switch(void **save, void *resume);

enum task_state {
    TASK_RUNNABLE,
    TASK_WAITING,
    TASK_FINISHED
};

struct task {
    struct share leaf;
    struct list_node waiting;
    struct timer timer;
    struct stack stack;
    void *saved;
    void (*run)(void *);
    void *argument;
    uint64_t number;
    struct account *account;
    uint64_t deadline_ns;
    // How much estimated work makes one slice. Estimates can be far too low (fuel says nothing of cache misses), so
    // this follows the time that the task's slices really take.
    uint64_t allowance_ns;
    enum task_state state;
    enum activity activity;
    enum wait_cause cause;  // while it is not running
    bool has_timed_out;
    bool is_cancelled;
    bool is_committed;
};

static struct {
    uint64_t (*read_clock_ns)(void);
    uint64_t now_ns;
    struct task *current;
    uint64_t spent_ns;
    // A slice is blamed on the activity that spent the most of its estimate.
    uint64_t spent_on_ns[ACTIVITY_COUNT];
    void *saved;
    struct stall longest;
    uint64_t busy_ns;
    size_t task_count;
    uint64_t last_number;
} scheduler;

static void count_as_waiting(struct task *task, enum wait_cause cause) {
    task->cause = cause;
    share_count_waiting(&task->leaf, cause, 1);
}

static void make_runnable(struct task *task) {
    task->state = TASK_RUNNABLE;
    count_as_waiting(task, WAIT_CPU);
    share_wake(&task->leaf);
}

static void wake(struct task *task) {
    if (task->state == TASK_WAITING) {
        list_remove(&task->waiting);
        timer_cancel(&task->timer);
        share_count_waiting(&task->leaf, task->cause, -1);
        make_runnable(task);
    }
}

static void on_timer(struct timer *timer) {
    struct task *task = CONTAINER_OF(timer, struct task, timer);
    task->has_timed_out = true;
    wake(task);
}

static void suspend(enum task_state state) {
    scheduler.current->state = state;
    task_switch(&scheduler.current->saved, scheduler.saved);
    sanitizer_follow_stack();
}

static void task_main(void) {
    sanitizer_follow_stack();
    scheduler.current->run(scheduler.current->argument);
    suspend(TASK_FINISHED);
}

result task_spawn(struct share *share, void (*run)(void *), void *argument, struct task **out, struct err *err) {
    struct task *task = malloc(sizeof *task);
    REQUIRE_MEMORY(task, err);
    *task = (struct task){.timer.fire = on_timer,
                          .run = run,
                          .argument = argument,
                          .number = ++scheduler.last_number,
                          .account = ledger_system(),
                          .deadline_ns = NO_DEADLINE,
                          .allowance_ns = TASK_SLICE_NS};
    share_init(&task->leaf, share);
    make_runnable(task);
    scheduler.task_count++;
    if (out) {
        *out = task;
    }
    return OK;
}

static bool give_stack(struct task *task) {
    struct err err;
    if (failed(stack_new(ledger_system(), TASK_STACK_BYTES, &task->stack, &err))) {
        return false;
    }
    // As task_switch leaves a stack: registers, the address to continue at, and an empty return address above it.
    uintptr_t *top = (uintptr_t *)(void *)(task->stack.base + task->stack.size);
    uintptr_t *frame = top - 2 - SAVED_REGISTERS;
    for (uintptr_t *word = frame; word < top; word++) {
        *word = 0;
    }
    frame[SAVED_REGISTERS] = (uintptr_t)task_main;
    task->saved = frame;
    return true;
}

static void resume(struct task *task) {
    if (!task->stack.base && !give_stack(task)) {
        task->state = TASK_WAITING;
        count_as_waiting(task, WAIT_ROOM);
        timer_set(&task->timer, scheduler.now_ns + STACK_RETRY_NS);
        return;
    }
    stack_mark_live(task->stack);
    scheduler.current = task;
    heap_set_account(task->account);
    arena_set_freer(task->number);
    task_switch(&scheduler.saved, task->saved);
    sanitizer_follow_stack();
    arena_set_freer(0);
    heap_set_account(NULL);
    scheduler.current = NULL;
    stack_check(task->stack);
    if (task->state == TASK_WAITING) {
        stack_mark_stale(task->stack, task->saved);
    }
}

static uint64_t advance_clock(void) {
    uint64_t before = scheduler.now_ns;
    scheduler.now_ns = max_u64(scheduler.read_clock_ns(), before);
    return scheduler.now_ns - before;
}

static void note_stall(uint64_t ns, enum activity activity) {
    scheduler.busy_ns += ns;
    if (ns > scheduler.longest.ns) {
        scheduler.longest = (struct stall){ns, activity};
    }
}

static enum activity take_busiest_activity(enum activity busiest) {
    uint64_t most = 0;
    for (enum activity each = 0; each < ACTIVITY_COUNT; each++) {
        if (scheduler.spent_on_ns[each] > most) {
            most = scheduler.spent_on_ns[each];
            busiest = each;
        }
        scheduler.spent_on_ns[each] = 0;
    }
    return busiest;
}

bool scheduler_run_slice(void) {
    timers_fire(scheduler.now_ns);
    struct share *leaf = share_pick();
    if (!leaf) {
        return false;
    }
    struct task *task = CONTAINER_OF(leaf, struct task, leaf);
    share_count_waiting(leaf, WAIT_CPU, -1);
    scheduler.spent_ns = 0;
    resume(task);

    uint64_t elapsed_ns = max_u64(advance_clock(), 1);
    note_stall(elapsed_ns, take_busiest_activity(task->activity));
    if (scheduler.spent_ns >= task->allowance_ns) {
        uint64_t fitting_ns = min_u64(scheduler.spent_ns, TASK_SLICE_NS) * TASK_SLICE_NS / elapsed_ns;
        task->allowance_ns = max_u64(min_u64(fitting_ns, TASK_SLICE_NS), TASK_SLICE_NS / 16);
    }
    share_charge(task->state == TASK_FINISHED ? NULL : leaf, elapsed_ns);
    if (task->state == TASK_RUNNABLE) {
        make_runnable(task);
    } else if (task->state == TASK_FINISHED) {
        stack_free(&task->stack);
        free(task);
        scheduler.task_count--;
    }
    return true;
}

void scheduler_init(uint64_t (*read_clock_ns)(void)) {
    scheduler.read_clock_ns = read_clock_ns;
    advance_clock();
}

void scheduler_note_work(enum activity activity) {
    note_stall(advance_clock(), activity);
}

void scheduler_note_sleep(void) {
    advance_clock();
}

struct stall scheduler_longest_stall(void) {
    return scheduler.longest;
}

void scheduler_reset_longest_stall(void) {
    scheduler.longest = (struct stall){0};
}

uint64_t scheduler_busy_ns(void) {
    return scheduler.busy_ns;
}

size_t scheduler_task_count(void) {
    return scheduler.task_count;
}

const char *activity_name(enum activity activity) {
    static const char *const names[ACTIVITY_COUNT] = {
        [ACTIVITY_OTHER] = "other", [ACTIVITY_MESSAGES] = "messages", [ACTIVITY_HANDSHAKE] = "handshake",
        [ACTIVITY_HTTP] = "http",   [ACTIVITY_GUEST] = "guest",       [ACTIVITY_JSON] = "json",
        [ACTIVITY_FETCH] = "fetch", [ACTIVITY_DEPLOY] = "deploy",     [ACTIVITY_LOAD] = "load",
        [ACTIVITY_WIPE] = "wipe",   [ACTIVITY_STORE] = "store",       [ACTIVITY_SEARCH] = "search",
    };
    return names[activity];
}

struct task *task_current(void) {
    return scheduler.current;
}

uint64_t task_now_ns(void) {
    return scheduler.now_ns;
}

static result check_alive(const struct task *task, struct err *err) {
    REQUIRE(!task->is_cancelled || task->is_committed, err, ERR_CANCELLED, "the client has gone away");
    REQUIRE(scheduler.now_ns < task->deadline_ns, err, ERR_TIMEOUT, "the deadline has passed");
    return OK;
}

result task_wait(struct waitq *queue, uint64_t deadline_ns, struct err *err) {
    struct task *task = scheduler.current;
    ASSERT(task);
    TRY(check_alive(task, err));
    REQUIRE(scheduler.now_ns < deadline_ns, err, ERR_TIMEOUT, "timed out");
    if (queue) {
        list_push(&queue->waiters, &task->waiting);
    }
    if (min_u64(deadline_ns, task->deadline_ns) != NO_DEADLINE) {
        timer_set(&task->timer, min_u64(deadline_ns, task->deadline_ns));
    }
    task->has_timed_out = false;
    count_as_waiting(task, queue ? queue->cause : WAIT_OTHER);
    suspend(TASK_WAITING);
    TRY(check_alive(task, err));
    REQUIRE(!task->has_timed_out, err, ERR_TIMEOUT, "timed out");
    return OK;
}

void task_wait_firmly(struct waitq *queue) {
    list_push(&queue->waiters, &scheduler.current->waiting);
    count_as_waiting(scheduler.current, queue->cause);
    suspend(TASK_WAITING);
}

void waitq_wake_one(struct waitq *queue) {
    if (queue->waiters.first) {
        wake(CONTAINER_OF(queue->waiters.first, struct task, waiting));
    }
}

void waitq_wake_all(struct waitq *queue) {
    while (queue->waiters.first) {
        waitq_wake_one(queue);
    }
}

bool task_spend(uint64_t cost_ns) {
    const struct task *task = scheduler.current;
    if (!task) {
        return false;
    }
    scheduler.spent_ns += cost_ns;
    scheduler.spent_on_ns[task->activity] += cost_ns;
    return scheduler.spent_ns >= task->allowance_ns;
}

uint64_t task_slice_left_ns(void) {
    const struct task *task = scheduler.current;
    return task ? task->allowance_ns - min_u64(scheduler.spent_ns, task->allowance_ns) : 0;
}

void task_pause(uint64_t cost_ns) {
    if (task_spend(cost_ns)) {
        suspend(TASK_RUNNABLE);
    }
}

void task_yield(void) {
    suspend(TASK_RUNNABLE);
}

result task_step(uint64_t cost_ns, struct err *err) {
    task_pause(cost_ns);
    return scheduler.current ? check_alive(scheduler.current, err) : OK;
}

void task_cancel(struct task *task) {
    task->is_cancelled = true;
    if (!task->is_committed) {
        wake(task);
    }
}

result task_commit(struct err *err) {
    TRY(check_alive(scheduler.current, err));
    scheduler.current->is_committed = true;
    return OK;
}

void task_uncommit(void) {
    scheduler.current->is_committed = false;
}

static void apply_scope(struct task *task, const struct task_scope *scope) {
    if (scope->share && scope->share != task->leaf.parent) {
        // Weighted time means nothing among other siblings.
        share_init(&task->leaf, scope->share);
    }
    task->account = scope->account ? scope->account : task->account;
    task->deadline_ns = scope->deadline_ns ? scope->deadline_ns : task->deadline_ns;
    heap_set_account(task->account);
}

struct task_scope task_scope_current(void) {
    const struct task *task = scheduler.current;
    return (struct task_scope){task->leaf.parent, task->account, task->deadline_ns};
}

struct task_scope task_scope_enter(struct task_scope scope) {
    struct task *task = scheduler.current;
    if (!task) {
        return (struct task_scope){0};
    }
    struct task_scope outer = {task->leaf.parent, task->account, task->deadline_ns, .is_entered = true};
    apply_scope(task, &scope);
    if (task->leaf.parent != outer.share) {
        // Otherwise a flood of short calls would run wholly on the time of the share that accepted them.
        suspend(TASK_RUNNABLE);
    }
    return outer;
}

void task_scope_leave(struct task_scope *outer) {
    if (outer->is_entered) {
        apply_scope(scheduler.current, outer);
        outer->is_entered = false;
    }
}

uint64_t task_deadline_ns(void) {
    return scheduler.current ? scheduler.current->deadline_ns : NO_DEADLINE;
}

enum activity task_set_activity(enum activity activity) {
    if (!scheduler.current) {
        return ACTIVITY_OTHER;
    }
    enum activity previous = scheduler.current->activity;
    scheduler.current->activity = activity;
    return previous;
}
