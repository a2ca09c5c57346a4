#include "enclave/task/timer.h"

// Thousands of connections can time out in the same instant.
#define FIRED_PER_SLICE 16

static struct tree timers;

void timer_cancel(struct timer *timer) {
    tree_remove(&timers, &timer->node);
}

void timer_set(struct timer *timer, uint64_t deadline_ns) {
    timer_cancel(timer);
    timer->node.key = deadline_ns;
    tree_insert(&timers, &timer->node);
}

uint64_t timers_next_ns(void) {
    const struct tree_node *first = tree_first(&timers);
    return first ? first->key : UINT64_MAX;
}

void timers_fire(uint64_t now_ns) {
    for (int i = 0; i < FIRED_PER_SLICE && timers_next_ns() <= now_ns; i++) {
        struct timer *timer = TREE_ENTRY_OF(tree_first(&timers), struct timer, node);
        timer_cancel(timer);
        timer->fire(timer);
    }
}
