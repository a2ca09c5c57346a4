#include "enclave/apps/code.h"

#include "enclave/guest/world.h"

#define WARM_FRACTION 16

static struct list idle;  // longest unused first
static size_t idle_bytes;
static struct code_counts counts;

size_t code_cost_bytes(const struct code *code) {
    return artifact_loaded_bytes(&code->artifact);
}

static void leave_idle(struct code *code) {
    if (code->idle.owner) {
        list_remove(&code->idle);
        idle_bytes -= code_cost_bytes(code);
    }
}

bool code_pin(struct code *code, struct account *account) {
    struct err refusal;
    if (!code->users && failed(charge_begin(&code->charge, account, code_cost_bytes(code), &refusal))) {
        return false;
    }
    leave_idle(code);
    code->users++;
    return true;
}

void code_unpin(struct code *code) {
    if (--code->users) {
        return;
    }
    charge_end(&code->charge);
    if (code->component) {
        list_push(&idle, &code->idle);
        idle_bytes += code_cost_bytes(code);
    }
}

result code_load(struct code *code, struct err *err) {
    ASSERT(code->users);
    while (code->is_loading) {
        TRY(task_wait(&code->loaded, NO_DEADLINE, err));
    }
    if (code->component) {
        return OK;
    }
    // The code outlives this call, so nothing of it may be left on the caller's account.
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.account = ledger_system()});
    code->is_loading = true;
    result loaded = artifact_load(&code->artifact, &guest_world, ledger_system(), true, &code->component, err);
    code->is_loading = false;
    waitq_wake_all(&code->loaded);
    counts.loads += !failed(loaded);
    return loaded;
}

void code_unload(struct code *code) {
    ASSERT(!code->users);
    leave_idle(code);
    if (code->component) {
        component_free(TAKE(code->component));
    }
}

static bool evict(void) {
    if (!idle.first) {
        return false;
    }
    code_unload(CONTAINER_OF(idle.first, struct code, idle));
    counts.evictions++;
    return true;
}

static bool evict_cold(void) {
    return idle_bytes > arena_budget_bytes() / WARM_FRACTION && evict();
}

struct arena_cache code_cold_cache = {.shrink = evict_cold};
struct arena_cache code_warm_cache = {.shrink = evict};

struct code_counts code_counts(void) {
    return counts;
}
