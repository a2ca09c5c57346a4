// Tasks that work for another, which outlives them.
#pragma once

#include "enclave/task/task.h"

// Zeroed memory is an empty group. It may not be moved while it has members.
struct task_group {
    size_t count;
    struct waitq emptied;
};

// Starts run(argument) in `scope`, whose account pays for the task's stack. `out` is as for task_spawn. It never waits.
RESULT task_group_spawn(struct task_group *group, struct task_scope scope, void (*run)(void *), void *argument,
                        struct task **out, struct err *err);
// Waits until every member has returned, whatever becomes of the current task. Give them a reason to first.
void task_group_join(struct task_group *group);
