#include "enclave/task/group.h"

#include "enclave/memory/ledger.h"
#include "enclave/memory/stack.h"

#include <stdlib.h>

struct member {
    struct task_group *group;
    struct task_scope scope;
    struct charge stack;
    void (*run)(void *);
    void *argument;
};

static void member_free(struct member *member) {
    charge_end(&member->stack);
    free(member);
}

DEFINE_FREEP(struct member, member_free)

static void run_member(void *argument) {
    DEFER(member_freep) struct member *member = argument;
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter(member->scope);
    member->run(member->argument);
    if (!--member->group->count) {
        waitq_wake_all(&member->group->emptied);
    }
}

result task_group_spawn(struct task_group *group, struct task_scope scope, void (*run)(void *), void *argument,
                        struct task **out, struct err *err) {
    DEFER(member_freep) struct member *member = malloc(sizeof *member);
    REQUIRE_MEMORY(member, err);
    *member = (struct member){group, scope, .run = run, .argument = argument};
    TRY(charge_begin(&member->stack, scope.account, stack_cost_bytes(TASK_STACK_BYTES), err));
    TRY(task_spawn(scope.share, run_member, member, out, err));
    member = NULL;
    group->count++;
    return OK;
}

void task_group_join(struct task_group *group) {
    while (group->count) {
        task_wait_firmly(&group->emptied);
    }
}
