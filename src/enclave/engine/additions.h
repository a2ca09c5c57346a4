// What wasmtime/lib.rs adds to Wasmtime's C API. The caller deletes errors and traps, as in that API.
#pragma once

#include <wasmtime.h>

// Fixes the WebAssembly features and their fuel, bounds backtraces, drops symbols, and has `protect` switch loaded code
// between executable and writable.
void cloister_config_finish(wasm_config_t *config, size_t page_bytes,
                            bool (*protect)(void *code, size_t len, bool is_executable));
// A hash of every setting that compiled code depends on.
uint64_t cloister_engine_settings_hash(const wasm_engine_t *engine);

// Validates a component or a module, for the features that we run or for every proposal that wasmparser knows.
wasmtime_error_t *cloister_validate(const uint8_t *wasm, size_t len, bool allows_proposals);
// Adds checks of the fuel (see the rewriters in wasmtime/), and compiles without mapping any memory.
wasmtime_error_t *cloister_module_compile(const wasm_engine_t *engine, const uint8_t *wasm, size_t len,
                                          wasm_byte_vec_t *out);
// Loads compiled code where it lies. It must be page-aligned and trusted, and outlive the module.
wasmtime_error_t *cloister_module_load(const wasm_engine_t *engine, void *code, size_t len, wasmtime_module_t **out);

// wasmtime_instance_new as a future. `imports` must not be NULL, and is read before this returns.
wasmtime_call_future_t *cloister_instance_new_async(wasmtime_context_t *context, const wasmtime_module_t *module,
                                                    const wasmtime_extern_t *const *imports, size_t import_count,
                                                    wasmtime_instance_t *out, wasm_trap_t **trap,
                                                    wasmtime_error_t **error);

// The globals that the code of these instances can set, with their values. NULL if it can change more than those and
// its memory, or if there are too many for one step.
struct cloister_state *cloister_state_capture(wasmtime_context_t *context, const wasmtime_instance_t *instances,
                                              size_t count);
// Sets the globals again. With `has_shrunk`, Wasmtime also asks the first memory for its size. No call may be under
// way.
void cloister_state_restore(const struct cloister_state *state, wasmtime_context_t *context, bool has_shrunk);
// Accepts NULL.
void cloister_state_delete(struct cloister_state *state);

enum cloister_verdict {
    CLOISTER_REFUSE,
    CLOISTER_ALLOW,
    CLOISTER_ASK_AGAIN,  // leaves the future pending, and asks at the next poll
};

// Asked before a memory or a table is made (`current` is then 0) or grown within its declared maximum.
struct cloister_limiter {
    enum cloister_verdict (*memory_growing)(size_t current_bytes, size_t desired_bytes);
    bool (*table_growing)(size_t current_elements, size_t desired_elements);
};
// `limiter` must outlive the store.
void cloister_store_limiter(wasmtime_store_t *store, struct cloister_limiter *limiter);
