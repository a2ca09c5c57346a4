#include "enclave/apps/code.h"

#include "abi/region.h"
#include "enclave/compile/offers.h"
#include "enclave/component/flatten.h"
#include "enclave/store/record.h"

#include <stdlib.h>

// A plan takes more once it is parsed and linked.
#define PLAN_MIN_BYTES (32 * KIB)
#define PLAN_GROWTH 4

struct code_module {
    struct artifact_module listed;
    struct offer offer;
    struct lease *lease;
};

static const struct host_imports *host_imports;
static uint64_t loads;

result code_describe(struct code *code, struct tenant *tenant, struct slice directory, enum stack_class stack_class,
                     struct err *err) {
    code->stack_class = stack_class;
    code->directory = buf_with_limit(directory.len);
    buf_put(&code->directory, directory);
    TRY(buf_finish(&code->directory, "the list of core modules", err));
    size_t count = directory.len / sizeof(struct artifact_module);
    REQUIRE(count <= COMPONENT_MODULES_MAX, err, ERR_HOST, "the record of an app's code is damaged");
    code->modules = calloc(max_u64(count, 1), sizeof *code->modules);
    REQUIRE_MEMORY(code->modules, err);
    for (struct artifact_module listed; artifact_take_module(&directory, &listed); code->module_count++) {
        REQUIRE(listed.size <= MODULE_CODE_MAX_BYTES && listed.offset <= ABI_MEMORY_MAX_BYTES, err, ERR_HOST,
                "the record of an app's code is damaged");
        struct code_module *module = &code->modules[code->module_count];
        module->listed = listed;
        TRY(lease_take(tenant->space, &tenant->account, &listed, stack_class, &module->lease, err));
        offer_begin(&module->offer, tenant->space, &module->listed.id, &code->artifact);
    }
    return OK;
}

void code_put(const struct code *code, struct buf *record) {
    record_put(record, "modules", buf_slice(&code->directory));
    record_put_u64(record, "has_large_stack", code->stack_class == STACK_LARGE);
}

result code_take(struct code *code, struct tenant *tenant, struct slice record, struct err *err) {
    struct slice directory;
    record_find(record, "modules", &directory);
    return code_describe(code, tenant, directory, record_u64(record, "has_large_stack") ? STACK_LARGE : STACK_SMALL,
                         err);
}

size_t code_record_bytes(const struct code *code) {
    return code->directory.capacity + code->module_count * (sizeof *code->modules + LEASE_RECORD_BYTES);
}

static void unload_plan(struct idle *idle) {
    struct code *code = CONTAINER_OF(idle, struct code, idle);
    if (code->component) {
        component_free(TAKE(code->component));
    }
}

void code_end(struct code *code) {
    ASSERT(!code->users);
    idle_end(&code->idle);
    unload_plan(&code->idle);
    for (size_t i = 0; i < code->module_count; i++) {
        offer_end(&code->modules[i].offer);
        lease_drop(code->modules[i].lease);
    }
    free(code->modules);
    buf_free(&code->directory);
}

static size_t plan_cost_bytes(const struct code *code) {
    return PLAN_MIN_BYTES + (code->module_count ? PLAN_GROWTH * code->modules[0].listed.offset : 0);
}

size_t code_cost_bytes(const struct code *code) {
    size_t bytes = plan_cost_bytes(code);
    for (size_t i = 0; i < code->module_count; i++) {
        bytes += lease_cost_bytes(code->modules[i].lease);
    }
    return bytes;
}

static void unpin_first(struct code *code, size_t module_count) {
    for (size_t i = 0; i < module_count; i++) {
        lease_unpin(code->modules[i].lease);
    }
    charge_end(&code->charge);
}

static bool pin_all(struct code *code, struct account *account) {
    struct err refusal;
    if (failed(charge_begin(&code->charge, account, plan_cost_bytes(code), &refusal))) {
        return false;
    }
    for (size_t i = 0; i < code->module_count; i++) {
        if (!lease_pin(code->modules[i].lease)) {
            unpin_first(code, i);
            return false;
        }
    }
    idle_end(&code->idle);
    return true;
}

bool code_pin(struct code *code, struct account *account) {
    bool is_pinned = code->users || pin_all(code, account);
    code->users += is_pinned;
    return is_pinned;
}

void code_unpin(struct code *code) {
    if (--code->users) {
        return;
    }
    code->is_ready = false;
    unpin_first(code, code->module_count);
    if (code->component) {
        idle_begin(&code->idle, plan_cost_bytes(code), unload_plan);
    }
}

bool code_is_loaded(const struct code *code) {
    bool is_loaded = code->component;
    for (size_t i = 0; is_loaded && i < code->module_count; i++) {
        is_loaded = lease_module(code->modules[i].lease);
    }
    return is_loaded;
}

void code_init(const struct host_imports *imports) {
    host_imports = imports;
}

result code_load_outline(const struct code *code, struct account *account, struct buf *directory,
                         struct component **out, struct err *err) {
    return artifact_load_outline(&code->artifact, host_imports, account, directory, out, err);
}

static bool has_needs(const struct component *component, const struct component_needs *stated) {
    struct component_needs needs = component_needs(component);
    return needs.memory_bytes == stated->memory_bytes && needs.guest_bytes == stated->guest_bytes &&
           needs.runtime_bytes == stated->runtime_bytes && needs.table_elements == stated->table_elements;
}

// The description may come from a forged record. Nothing is loaded or run on its word until it has passed this.
static result load_plan(struct code *code, struct err *err) {
    // The plan outlives this call, so nothing of it may be left on the caller's account.
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.account = ledger_system()});
    DEFER(buf_free) struct buf directory = {0};
    DEFER(component_freep) struct component *component = NULL;
    TRY(code_load_outline(code, ledger_system(), &directory, &component, err));
    REQUIRE(slice_equal(buf_slice(&directory), buf_slice(&code->directory)) &&
                component_stack_class(component) == code->stack_class && has_needs(component, code->needs),
            err, ERR_HOST, "the record of the app's code does not match that code");
    code->component = TAKE(component);
    return OK;
}

static result load_missing(struct code *code, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&code->loading, &turn, err));
    if (code_is_loaded(code)) {
        return OK;
    }
    TRY(code->component ? OK : load_plan(code, err));
    for (size_t i = 0; i < code->module_count; i++) {
        TRY(lease_load(code->modules[i].lease, &code->artifact, &code->modules[i].listed, err));
    }
    loads++;
    return OK;
}

result code_load(struct code *code, struct err *err) {
    ASSERT(code->users);
    if (code->is_ready) {
        return OK;
    }
    TRY(code_is_loaded(code) ? OK : load_missing(code, err));
    // While the code had no users, any module may have been evicted and loaded elsewhere.
    for (size_t i = 0; i < code->module_count; i++) {
        component_set_module(code->component, i, lease_module(code->modules[i].lease));
    }
    code->is_ready = true;
    return OK;
}

uint64_t code_load_count(void) {
    return loads;
}
