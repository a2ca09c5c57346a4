// What the engine's own files share.
#pragma once

#include "enclave/engine/additions.h"
#include "enclave/engine/sandbox.h"
#include "enclave/memory/stack.h"

struct linear_memory {
    struct sandbox *sandbox;
    uint8_t *run;
    size_t size;       // as the guest sees it; the rest of the run is untouched
    uint8_t *new_run;  // while it moves
};

struct fiber_stack {
    struct stack stack;
    struct list_node node;
};

wasm_engine_t *engine_of(enum stack_class stack_class);

// Deletes `error`, and fails with its text.
RESULT engine_failure(wasmtime_error_t *error, enum err_code code, struct err *err);

// The sandbox that Wasmtime is working for, or NULL outside Wasmtime. Its callbacks have no other way to find it.
struct sandbox *sandbox_running(void);

// Has Wasmtime take memories and stacks from the arena, on the accounts of the running sandbox.
void allocation_configure(wasm_config_t *config);
extern struct cloister_limiter allocation_limiter;
// Copies the memory that the limiter set aside in `moving`, in steps.
RESULT allocation_move(struct sandbox *sandbox, struct err *err);
// Checks that Wasmtime would find a free run of this size now, since it ends the enclave when it finds none. The
// arena's reserve covers all up to PROBE_MIN_BYTES.
#define PROBE_MIN_BYTES (256 * KIB)
RESULT allocation_probe(size_t bytes, struct err *err);

// Where Wasmtime calls a struct core_import, which is `data`.
wasm_trap_t *sandbox_on_plain_import(void *data, wasmtime_caller_t *caller, wasmtime_val_raw_t *raw, size_t raw_count);
void sandbox_on_waiting_import(void *data, wasmtime_caller_t *caller, const wasmtime_val_t *arguments,
                               size_t argument_count, wasmtime_val_t *results, size_t result_count, wasm_trap_t **trap,
                               wasmtime_async_continuation_t *continuation);
