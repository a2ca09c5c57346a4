#include "enclave/engine/rewind.h"

#include "enclave/engine/runtime.h"
#include "enclave/memory/arena.h"
#include "enclave/task/task.h"

#define INSTANCE_COST_NS 1000

static size_t run_bytes(const struct sandbox *sandbox) {
    return sandbox->first_memory ? arena_size_of(sandbox->first_memory->run) : 0;
}

bool rewind_mark(struct sandbox *sandbox, const wasmtime_instance_t *instances, size_t count) {
    if (sandbox->has_called_import || sandbox->refusal.code || sandbox->memory_count > 1) {
        return false;
    }
    sandbox->mark = (struct sandbox_mark){cloister_state_capture(sandbox->context, instances, count),
                                          sandbox_fuel_used(sandbox), sandbox->memory_bytes, run_bytes(sandbox)};
    task_spend(count * INSTANCE_COST_NS);
    return sandbox->mark.state;
}

struct slice rewind_memory(const struct sandbox *sandbox) {
    const struct linear_memory *memory = sandbox->first_memory;
    return memory ? slice_new(memory->run, memory->size) : SLICE("");
}

bool rewind_is_possible(const struct sandbox *sandbox) {
    return sandbox->mark.state && run_bytes(sandbox) == sandbox->mark.run_bytes &&
           !(sandbox->first_memory && sandbox->first_memory->new_run);
}

bool rewind_run(struct sandbox *sandbox, struct image *const *image) {
    TASK_ACTIVITY(ACTIVITY_WIPE);
    struct linear_memory *memory = sandbox->first_memory;
    for (size_t position = 0; position < sandbox->memory_bytes;) {
        if (!*image) {
            return false;
        }
        task_pause(image_restore_step(*image, memory->run, memory->size, &position));
    }
    bool has_grown = sandbox->memory_bytes != sandbox->mark.memory_bytes;
    if (has_grown) {
        memory->size = sandbox->memory_bytes = sandbox->mark.memory_bytes;
    }
    cloister_state_restore(sandbox->mark.state, sandbox->context, has_grown);
    sandbox->refusal = (struct err){0};
    sandbox->crowded_out_bytes = 0;
    return true;
}

static size_t tables_bytes(const struct sandbox *sandbox) {
    return sandbox->table_elements * TABLE_ELEMENT_BYTES;
}

static size_t stacks_bytes(const struct sandbox *sandbox) {
    size_t bytes = 0;
    LIST_EACH (fiber, &sandbox->fibers, struct fiber_stack, node) {
        bytes += stack_cost_bytes(fiber->stack.size);
    }
    return bytes;
}

// The tables lie in Wasmtime's heap, which is the runtime's already.
static void move_to(struct sandbox *sandbox, struct account *guest, struct account *runtime) {
    if (sandbox->limits.guest_account) {
        account_refund(sandbox->limits.guest_account, tables_bytes(sandbox));
    }
    if (guest) {
        account_force(guest, tables_bytes(sandbox));
    }
    if (sandbox->first_memory) {
        arena_transfer(sandbox->first_memory->run, guest ? guest : ledger_system());
    }
    LIST_EACH (fiber, &sandbox->fibers, struct fiber_stack, node) {
        stack_transfer(fiber->stack, runtime ? runtime : ledger_system());
        if (runtime) {
            stack_mark_live(fiber->stack);
        } else {
            stack_mark_stale(fiber->stack, fiber->stack.base + fiber->stack.size);
        }
    }
}

size_t rewind_shelve(struct sandbox *sandbox) {
    move_to(sandbox, NULL, NULL);
    sandbox->limits = (struct sandbox_limits){0};
    return run_bytes(sandbox) + tables_bytes(sandbox) + stacks_bytes(sandbox);
}

bool rewind_unshelve(struct sandbox *sandbox, struct sandbox_limits limits) {
    bool fits = limits.fuel > sandbox->mark.fuel && sandbox->table_elements <= limits.table_elements_max &&
                run_bytes(sandbox) >= limits.memory_hint_bytes &&
                run_bytes(sandbox) + tables_bytes(sandbox) <= limits.guest_account->prepaid &&
                stacks_bytes(sandbox) <= account_headroom(limits.runtime_account);
    if (fits) {
        move_to(sandbox, limits.guest_account, limits.runtime_account);
        sandbox->limits = limits;
        // The call pays for its start as if it had been made, so that fuel does not depend on earlier calls.
        sandbox->fuel_counted = sandbox->mark.fuel;
        ASSERT(!wasmtime_context_set_fuel(sandbox->context, limits.fuel - sandbox->mark.fuel));
    }
    return fits;
}
