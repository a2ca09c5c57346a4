// Callbacks at a time on the task clock. They run between slices, so they must be brief and never wait.
#pragma once

#include "base/tree.h"

// Zero it and set `fire`.
struct timer {
    void (*fire)(struct timer *timer);
    struct tree_node node;
};

// Replaces any earlier setting.
void timer_set(struct timer *timer, uint64_t deadline_ns);
void timer_cancel(struct timer *timer);

// For the scheduler: fires some of the timers that are due, and says when the next one is, or UINT64_MAX.
void timers_fire(uint64_t now_ns);
uint64_t timers_next_ns(void);
