#include "enclave/apps/gate.h"

#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"
#include "enclave/task/timer.h"

// Memory also comes back in ways that nobody announces, and one retry may not reach every gate.
#define RETRY_NS (20 * NS_PER_MS)
#define RETRY_SOON_NS NS_PER_MS
#define ATTEMPTS_PER_RETRY 128

struct waiter {
    struct list_node node;
    gate_attempt attempt;
    void *context;
    struct charge charge;
    struct waitq passed;
    bool has_passed;
};

static void on_timer(struct timer *timer) {
    (void)timer;
    gates_retry();
}

static struct list turns;
static size_t waiting_count;
static struct timer retry_timer = {.fire = on_timer};

static void leave(struct gate *gate, struct waiter *waiter) {
    list_remove(&waiter->node);
    charge_end(&waiter->charge);
    waiting_count--;
    if (!gate->waiters.count) {
        list_remove(&gate->turn);
    }
}

static bool let_first_through(struct gate *gate) {
    struct waiter *waiter = CONTAINER_OF(gate->waiters.first, struct waiter, node);
    waiter->has_passed = waiter->attempt(waiter->context);
    if (waiter->has_passed) {
        leave(gate, waiter);
        waitq_wake_all(&waiter->passed);
    }
    return waiter->has_passed;
}

void gates_retry(void) {
    size_t refusals = 0;
    for (int i = 0; i < ATTEMPTS_PER_RETRY && refusals < turns.count; i++) {
        struct gate *gate = CONTAINER_OF(turns.first, struct gate, turn);
        list_remove(&gate->turn);
        list_push(&turns, &gate->turn);
        refusals = let_first_through(gate) ? 0 : refusals + 1;
    }
    if (turns.count) {
        timer_set(&retry_timer, task_now_ns() + (refusals < turns.count ? RETRY_SOON_NS : RETRY_NS));
    }
}

result gate_pass(struct gate *gate, gate_attempt attempt, void *context, struct account *payer, size_t waiting_bytes,
                 const char *what, struct err *err) {
    if (!gate->waiters.count && attempt(context)) {
        return OK;
    }
    struct waiter waiter = {.attempt = attempt, .context = context, .passed.cause = WAIT_ROOM};
    REQUIRE(gate->waiters.count < GATE_WAITERS_MAX && !failed(charge_begin(&waiter.charge, payer, waiting_bytes, err)),
            err, ERR_BUSY, "there is no room for %s, and the queue is full (%zu are waiting)", what,
            gate->waiters.count);
    list_push(&gate->waiters, &waiter.node);
    waiting_count++;
    if (!gate->turn.owner) {
        list_push(&turns, &gate->turn);
    }
    if (!tree_holds(&retry_timer.node)) {
        timer_set(&retry_timer, task_now_ns() + RETRY_NS);
    }

    uint64_t start_ns = task_now_ns();
    result waited = OK;
    while (!waiter.has_passed && !failed(waited)) {
        waited = task_wait(&waiter.passed, start_ns + GATE_WAIT_MAX_S * NS_PER_S, err);
    }
    if (waiter.has_passed) {
        return OK;
    }
    leave(gate, &waiter);
    REQUIRE(waited.code != ERR_TIMEOUT, err, ERR_BUSY, "there was no room for %s within %zu ms", what,
            (size_t)((task_now_ns() - start_ns) / NS_PER_MS));
    return waited;
}

size_t gates_waiting_count(void) {
    return waiting_count;
}
