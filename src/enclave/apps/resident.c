#include "enclave/apps/resident.h"

#include "enclave/apps/idle.h"
#include "enclave/component/spares.h"
#include "enclave/task/share.h"
#include "enclave/task/task.h"
#include "enclave/task/wipe.h"

#include <stdlib.h>

// Wasmtime's records of a module grow with it, and it parses them in one step.
#define RECORDS_MIN_BYTES (4 * KIB)
#define RECORDS_FRACTION 16
#define LOAD_COST_NS (100 * NS_PER_US)

// The size is part of it, so that a forged one cannot change what others are charged.
struct resident_key {
    struct module_id id;
    uint64_t size;
    uint64_t stack_class;
};

struct resident {
    struct tree_node node;  // by scope and key
    struct resident_key key;
    struct core_module module;
    struct idle idle;
    struct waitq loaded;
    bool is_loading;
    size_t leases;
    size_t pinned_leases;
};

struct lease {
    struct tree_node node;  // by owner and key
    struct resident *resident;
    struct account *account;
    size_t references;
    size_t pins;
};

_Static_assert(sizeof(struct resident) + sizeof(struct lease) <= LEASE_RECORD_BYTES, "the charge covers both");

static struct tree residents;
static struct tree leases;
static struct resident_counts counts;

static size_t cost_bytes(const struct resident *resident) {
    return round_up(resident->key.size, ARENA_PAGE_BYTES) + resident->key.size / RECORDS_FRACTION + RECORDS_MIN_BYTES;
}

static void unload(struct idle *idle) {
    struct resident *resident = CONTAINER_OF(idle, struct resident, idle);
    if (resident->module.module) {
        spares_forget_module(&resident->module);
        counts.modules--;
        counts.bytes -= resident->key.size;
    }
    core_module_end(&resident->module);
}

static struct resident *find_or_add(uint64_t scope, const struct resident_key *key) {
    struct resident *resident = TREE_ENTRY_OF(tree_find_both(&residents, scope, SLICE_OF(*key)), struct resident, node);
    if (resident) {
        return resident;
    }
    resident = malloc(sizeof *resident);
    if (resident) {
        *resident = (struct resident){.node = {.key = scope, .name = SLICE_OF(resident->key)}, .key = *key};
        tree_insert(&residents, &resident->node);
    }
    return resident;
}

result lease_take(uint64_t owner, struct account *account, const struct artifact_module *module,
                  enum stack_class stack_class, struct lease **out, struct err *err) {
    const struct resident_key key = {module->id, module->size, stack_class};
    *out = TREE_ENTRY_OF(tree_find_both(&leases, owner, SLICE_OF(key)), struct lease, node);
    if (*out) {
        (*out)->references++;
        return OK;
    }
    DEFER(freep) struct lease *lease = malloc(sizeof *lease);
    REQUIRE_MEMORY(lease, err);
    struct resident *resident = find_or_add(module_scope(&module->id, owner), &key);
    REQUIRE_MEMORY(resident, err);
    resident->leases++;
    *lease = (struct lease){{.key = owner, .name = resident->node.name}, resident, account, .references = 1};
    tree_insert(&leases, &lease->node);
    *out = TAKE(lease);
    return OK;
}

void lease_drop(struct lease *lease) {
    if (--lease->references) {
        return;
    }
    ASSERT(!lease->pins);
    struct resident *resident = lease->resident;
    tree_remove(&leases, &lease->node);
    free(lease);
    if (!--resident->leases) {
        idle_end(&resident->idle);
        unload(&resident->idle);
        tree_remove(&residents, &resident->node);
        free(resident);
    }
}

size_t lease_cost_bytes(const struct lease *lease) {
    return cost_bytes(lease->resident);
}

bool lease_pin(struct lease *lease) {
    struct resident *resident = lease->resident;
    if (!lease->pins) {
        if (!account_share(lease->account, cost_bytes(resident), !resident->pinned_leases)) {
            return false;
        }
        resident->pinned_leases++;
        idle_end(&resident->idle);
    }
    lease->pins++;
    return true;
}

void lease_unpin(struct lease *lease) {
    struct resident *resident = lease->resident;
    if (--lease->pins) {
        return;
    }
    bool is_last = !--resident->pinned_leases;
    account_unshare(lease->account, cost_bytes(resident), is_last);
    if (is_last && resident->module.module) {
        idle_begin(&resident->idle, cost_bytes(resident), unload);
    }
}

const struct core_module *lease_module(const struct lease *lease) {
    return lease->resident->module.module ? &lease->resident->module : NULL;
}

// Other tenants may wait for a common module, and must not wait for the turns of a tenant that keeps itself busy.
static struct share *common_share(void) {
    static struct share share;
    if (!share.parent) {
        share_init(&share, share_root());
    }
    return &share;
}

static result load(struct resident *resident, const struct artifact *artifact, const struct artifact_module *listed,
                   struct err *err) {
    TASK_ACTIVITY(ACTIVITY_LOAD);
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){listed->id.is_common ? common_share() : NULL, ledger_system()});
    DEFER(core_module_end) struct core_module module = {0};
    evict_to_make_room(listed->size);
    TRY(arena_alloc(ledger_system(), listed->size, &module.run, err));
    TRY(artifact_read_module(artifact, listed, module.run, err));
    TRY(core_module_load(&module, (enum stack_class)resident->key.stack_class, module.run, listed->size, err));
    resident->module = module;
    module = (struct core_module){0};
    counts.loads++;
    counts.modules++;
    counts.bytes += listed->size;
    return task_step(LOAD_COST_NS, err);
}

result lease_load(struct lease *lease, const struct artifact *artifact, const struct artifact_module *module,
                  struct err *err) {
    struct resident *resident = lease->resident;
    ASSERT(lease->pins && slice_equal(SLICE_OF(module->id), SLICE_OF(resident->key.id)));
    while (resident->is_loading) {
        resident->loaded.cause = WAIT_DISK;
        TRY(task_wait(&resident->loaded, NO_DEADLINE, err));
    }
    if (resident->module.module) {
        return OK;
    }
    resident->is_loading = true;
    result loaded = load(resident, artifact, module, err);
    resident->is_loading = false;
    waitq_wake_all(&resident->loaded);
    return loaded;
}

struct resident_counts resident_counts(void) {
    return counts;
}
