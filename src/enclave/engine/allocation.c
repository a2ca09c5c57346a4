// Wasmtime's linear memories, tables and fiber stacks, on the arena and in the ledger.
#include "enclave/engine/runtime.h"

#include "enclave/memory/arena.h"
#include "enclave/memory/sanitizer.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

// Beyond what is prepaid, room to grow into takes this fraction at most of what is left: other calls need that too.
#define SPARE_FRACTION 4
#define GROWTH_COST_NS 500

result allocation_probe(size_t bytes, struct err *err) {
    if (bytes > PROBE_MIN_BYTES) {
        void *run = NULL;
        TRY(arena_alloc(ledger_system(), bytes, &run, err));
        arena_free(run, 0);
    }
    return OK;
}

static size_t with_slack(const struct sandbox *sandbox, size_t size) {
    size_t ceiling = account_ceiling(sandbox->limits.guest_account) / ARENA_PAGE_BYTES * ARENA_PAGE_BYTES;
    return max_u64(size, min_u64(size + sandbox_slack_bytes(size), ceiling));
}

// Takes `needed` bytes for a memory of `size`, and as many more towards `wanted` as have been prepaid or can be spared.
static result take_run(struct sandbox *sandbox, size_t size, size_t needed, size_t wanted, uint8_t **out) {
    struct account *account = sandbox->limits.guest_account;
    size_t headroom = account_headroom(account);
    size_t prepaid = account->prepaid - min_u64(account->used, account->prepaid);
    size_t roomy = min_u64(wanted, max_u64(prepaid, needed + (headroom - min_u64(needed, headroom)) / SPARE_FRACTION));
    void *run = NULL;
    struct err unheard;
    // Caches give way to what has been prepaid, but not to what is merely spare.
    if (roomy > needed && (roomy > prepaid || failed(arena_alloc(account, roomy, &run, &unheard)))) {
        run = arena_alloc_plain(account, roomy);
        arena_restore_headroom();
    }
    if (!run && failed(arena_alloc(account, needed, &run, &sandbox->refusal))) {
        sandbox->crowded_out_bytes = size <= account_ceiling(account) ? size : 0;
        return (result){sandbox->refusal.code};
    }
    *out = run;
    return OK;
}

// Makes sure that `run` or else `new_run` holds `size` bytes.
static result make_room(struct linear_memory *memory, size_t size) {
    size_t needed = with_slack(memory->sandbox, size);
    if (memory->new_run || size <= arena_size_of(memory->run)) {
        return OK;
    }
    if (arena_extend(memory->run, needed)) {
        arena_restore_headroom();
        return OK;
    }
    // The app's limit is on its memory's size. The second copy, which lasts only for the move, is charged to all.
    arena_transfer(memory->run, ledger_tenants());
    result outcome = take_run(memory->sandbox, size, needed, 2 * memory->size, &memory->new_run);
    if (failed(outcome)) {
        arena_transfer(memory->run, memory->sandbox->limits.guest_account);
    }
    return outcome;
}

static uint8_t *measure_memory(void *data, size_t *size, size_t *capacity) {
    struct linear_memory *memory = data;
    memory->sandbox->last_measured = memory;
    *size = *capacity = memory->size;
    return memory->run;
}

// Wipes a step of freed memory if the run that this growth may take is not free yet.
static bool has_to_wipe_first(const struct sandbox *sandbox, size_t current_bytes, size_t desired_bytes) {
    if (current_bytes &&
        (sandbox->last_measured->new_run || desired_bytes <= arena_size_of(sandbox->last_measured->run))) {
        return false;
    }
    size_t wanted = current_bytes ? 2 * current_bytes : sandbox->limits.memory_hint_bytes;
    return arena_wipe_step_towards(max_u64(desired_bytes + sandbox_slack_bytes(desired_bytes), wanted));
}

static enum cloister_verdict judge_growth(struct sandbox *sandbox, size_t current_bytes, size_t desired_bytes) {
    // Growing costs the guest little fuel, whether it succeeds or not.
    if (task_spend(GROWTH_COST_NS) || has_to_wipe_first(sandbox, current_bytes, desired_bytes)) {
        return CLOISTER_ASK_AGAIN;
    }
    // Wasmtime does not say which memory grows, but it has just asked that one for its size.
    struct linear_memory *memory = sandbox->last_measured;
    if (!current_bytes || memory->new_run) {
        return CLOISTER_ALLOW;
    }
    ASSERT(memory->size == current_bytes);
    if (failed(make_room(memory, desired_bytes))) {
        return CLOISTER_REFUSE;
    }
    sandbox->moving = memory->new_run ? memory : NULL;
    return sandbox->moving ? CLOISTER_ASK_AGAIN : CLOISTER_ALLOW;
}

static enum cloister_verdict on_memory_growing(size_t current_bytes, size_t desired_bytes) {
    struct sandbox *sandbox = sandbox_running();
    bool has_no_time = sandbox->is_in_long_step && !sandbox->is_growing;
    enum cloister_verdict verdict =
        has_no_time ? CLOISTER_ASK_AGAIN : judge_growth(sandbox, current_bytes, desired_bytes);
    sandbox->is_growing = verdict == CLOISTER_ASK_AGAIN;
    return verdict;
}

result allocation_move(struct sandbox *sandbox, struct err *err) {
    const struct linear_memory *memory = TAKE(sandbox->moving);
    return sliced_copy(memory->new_run, slice_new(memory->run, memory->size), err);
}

static wasmtime_error_t *grow_memory(void *data, size_t size) {
    struct linear_memory *memory = data;
    // Unless the memory is empty, on_memory_growing has made the room and had the contents copied.
    ASSERT(!memory->size || memory->new_run || size <= arena_size_of(memory->run));
    if (failed(make_room(memory, size))) {
        return wasmtime_error_new("refused");
    }
    if (memory->new_run) {
        arena_free(memory->run, memory->size);
        memory->run = TAKE(memory->new_run);
        sanitizer_expose(memory->run, size, arena_size_of(memory->run));
    }
    sanitizer_unpoison(memory->run + memory->size, size - memory->size);
    memory->sandbox->memory_bytes += size - memory->size;
    memory->size = size;
    return NULL;
}

static void free_memory(void *data) {
    struct linear_memory *memory = data;
    if (memory->new_run) {
        arena_free(memory->new_run, memory->size);
    }
    arena_free(memory->run, memory->size);
    free(memory);
}

static void *new_record(struct sandbox *sandbox, size_t bytes) {
    void *record = calloc(1, bytes);
    if (!record) {
        err_set(&sandbox->refusal, ERR_MEMORY, "the runtime has none left");
    }
    return record;
}

static wasmtime_error_t *new_memory(void *data, const wasm_memorytype_t *type, size_t minimum, size_t maximum,
                                    size_t reserved_bytes, size_t guard_bytes, wasmtime_linear_memory_t *out) {
    (void)data, (void)type;
    // Otherwise the compiled code would count on faults in place of bounds checks.
    ASSERT(!reserved_bytes && !guard_bytes);
    struct sandbox *sandbox = sandbox_running();
    size_t wanted = sandbox->memory_bytes ? 0 : min_u64(sandbox->limits.memory_hint_bytes, maximum);
    struct linear_memory *memory = new_record(sandbox, sizeof *memory);
    if (!memory || failed(take_run(sandbox, minimum, minimum, wanted, &memory->run))) {
        free(memory);
        return wasmtime_error_new("refused");
    }
    sanitizer_expose(memory->run, minimum, arena_size_of(memory->run));
    memory->sandbox = sandbox;
    memory->size = minimum;
    sandbox->memory_bytes += minimum;
    sandbox->first_memory = sandbox->memory_count++ ? sandbox->first_memory : memory;
    *out = (wasmtime_linear_memory_t){memory, measure_memory, grow_memory, free_memory};
    return NULL;
}

static result grant_table(struct sandbox *sandbox, size_t current, size_t desired, struct err *err) {
    size_t more = desired - current;
    REQUIRE(more <= sandbox->limits.table_elements_max - sandbox->table_elements, err, ERR_LIMIT,
            "its tables may have %u elements in all", sandbox->limits.table_elements_max);
    TRY(account_check(sandbox->limits.guest_account, more * TABLE_ELEMENT_BYTES, err));
    // A table's vector doubles.
    TRY(allocation_probe(2 * desired * TABLE_ELEMENT_BYTES, err));
    account_force(sandbox->limits.guest_account, more * TABLE_ELEMENT_BYTES);
    sandbox->table_elements += more;
    return OK;
}

static bool on_table_growing(size_t current_elements, size_t desired_elements) {
    struct sandbox *sandbox = sandbox_running();
    return !failed(grant_table(sandbox, current_elements, desired_elements, &sandbox->refusal));
}

struct cloister_limiter allocation_limiter = {on_memory_growing, on_table_growing};

static uint8_t *measure_stack(void *data, size_t *size) {
    const struct stack *stack = &((struct fiber_stack *)data)->stack;
    *size = stack->size;
    return stack->base + stack->size;
}

static void free_stack(void *data) {
    struct fiber_stack *fiber = data;
    list_remove(&fiber->node);
    stack_free(&fiber->stack);
    free(fiber);
}

static wasmtime_error_t *new_stack(void *data, size_t size, bool wants_zeros, wasmtime_stack_memory_t *out) {
    (void)data;
    ASSERT(!wants_zeros);
    struct sandbox *sandbox = sandbox_running();
    struct fiber_stack *fiber = new_record(sandbox, sizeof *fiber);
    if (!fiber || failed(stack_new(sandbox->limits.runtime_account, size, &fiber->stack, &sandbox->refusal))) {
        free(fiber);
        return wasmtime_error_new("refused");
    }
    list_push(&sandbox->fibers, &fiber->node);
    *out = (wasmtime_stack_memory_t){fiber, measure_stack, free_stack};
    return NULL;
}

void allocation_configure(wasm_config_t *config) {
    wasmtime_config_host_memory_creator_set(config, &(wasmtime_memory_creator_t){.new_memory = new_memory});
    wasmtime_config_host_stack_creator_set(config, &(wasmtime_stack_creator_t){.new_stack = new_stack});
    // No reservation and no guard pages: every access is checked against the memory's size, and a memory may move.
    wasmtime_config_memory_reservation_set(config, 0);
    wasmtime_config_memory_reservation_for_growth_set(config, 0);
    wasmtime_config_memory_guard_size_set(config, 0);
    wasmtime_config_memory_may_move_set(config, true);
    wasmtime_config_memory_init_cow_set(config, false);
}
