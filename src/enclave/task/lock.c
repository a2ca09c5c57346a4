#include "enclave/task/lock.h"

result lock_acquire(struct lock *lock, struct lock_turn *turn, struct err *err) {
    list_push(&lock->turns, &turn->node);
    while (lock->turns.first != &turn->node) {
        TRY(task_wait(&turn->granted, NO_DEADLINE, err));
    }
    return OK;
}

void lock_release(struct lock_turn *turn) {
    const struct list *turns = turn->node.owner;
    list_remove(&turn->node);
    if (turns && turns->first) {
        waitq_wake_all(&CONTAINER_OF(turns->first, struct lock_turn, node)->granted);
    }
}
