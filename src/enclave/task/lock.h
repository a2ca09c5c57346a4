// A lock for work that waits in the middle, such as reading, deciding and then committing. It is granted in order.
#pragma once

#include "enclave/task/task.h"

// Zeroed memory is an open lock.
struct lock {
    struct list turns;
};

// DEFER(lock_release) struct lock_turn turn = {0}. It may not be moved.
struct lock_turn {
    struct list_node node;
    struct waitq granted;
};

// Fails as task_wait does.
RESULT lock_acquire(struct lock *lock, struct lock_turn *turn, struct err *err);
void lock_release(struct lock_turn *turn);
