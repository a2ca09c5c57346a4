// A Wasmtime store, driven by the task that owns it.
//
// Guest code runs on a fiber, and parks whenever it has used some fuel, needs its memory moved or calls an import that
// may wait. The task then does that work on its own stack, where it is free to wait, and resumes the fiber. So the
// functions here that run the guest look like plain calls, and fail as instance_call does.
#pragma once

#include "base/buf.h"
#include "base/list.h"
#include "enclave/engine/program.h"
#include "enclave/memory/ledger.h"

#define SANDBOX_FUEL_PER_STEP 100000
#define TABLE_ELEMENT_BYTES 8

// Moving a linear memory needs room for two copies. So one that has grown is given some slack, and a few more pages do
// not depend on finding that room.
static inline size_t sandbox_slack_bytes(size_t memory_bytes) {
    return min_u64(memory_bytes / 16, 256 * KIB);
}

struct linear_memory;

// As in struct instance_limits.
struct sandbox_limits {
    uint64_t fuel;
    struct account *guest_account;
    struct account *runtime_account;
    uint32_t table_elements_max;
    size_t memory_hint_bytes;
};

// A call of an import that waits for the task to run it.
struct parked_call {
    const struct core_import *import;
    const wasmtime_val_t *arguments;
    wasmtime_val_t *results;
};

// What it was when it had started. See rewind.h.
struct sandbox_mark {
    struct cloister_state *state;
    uint64_t fuel;
    size_t memory_bytes;
    size_t run_bytes;
};

struct sandbox {
    size_t memory_bytes;  // over all linear memories; it changes whenever one of them grows or moves
    unsigned depth;       // how many calls into the guest are under way
    // The size of a linear memory that it was refused, but would have got had it been alone, or 0.
    size_t crowded_out_bytes;
    struct buf trace;  // of its trap: see trace.h

    // The rest is the engine's own.
    const struct program *program;
    struct sandbox_limits limits;
    wasmtime_store_t *store;
    wasmtime_context_t *context;
    uint64_t fuel_counted;  // towards the task's slices
    size_t table_elements;
    size_t memory_count;
    struct linear_memory *first_memory;
    struct list fibers;
    struct sandbox_mark mark;
    bool has_called_import;
    struct linear_memory *last_measured;
    struct linear_memory *moving;
    struct parked_call parked;
    bool is_answered;
    bool is_hurried;
    bool is_growing;        // it is parked until its memory may grow
    bool is_in_long_step;   // it parks when its fuel has used up the slice, and not after SANDBOX_FUEL_PER_STEP
    struct err *err;        // of the innermost call, for imports that run on the fiber
    enum err_code failure;  // of such an import
    struct err refusal;     // why memory was last refused, which is the likely cause of a trap that follows
};

// The sandbox must not move, and the program must outlive it.
void sandbox_init(struct sandbox *sandbox, const struct program *program, struct sandbox_limits limits);
// Accepts a zeroed sandbox.
void sandbox_end(struct sandbox *sandbox);
uint64_t sandbox_fuel_used(const struct sandbox *sandbox);

// Bounds on what a new core instance allocates.
struct instance_size {
    size_t memory_bytes;
    size_t heap_bytes;  // Wasmtime's records and tables
};

// Runs the guest's start function.
RESULT sandbox_instantiate(struct sandbox *sandbox, const struct core_module *module,
                           const wasmtime_extern_t *const *imports, size_t import_count, struct instance_size size,
                           wasmtime_instance_t *out, struct err *err);
// Runs the guest. `values` holds the arguments, and takes the result in its first element.
RESULT sandbox_call(struct sandbox *sandbox, const wasmtime_extern_t *function, const struct core_signature *signature,
                    uint64_t *values, struct err *err);

// Validation has shown that what these ask for exists.
void sandbox_get_export(struct sandbox *sandbox, const wasmtime_instance_t *instance, struct slice name,
                        wasmtime_extern_t *out);
void sandbox_get_import(struct sandbox *sandbox, const struct core_import *import, wasmtime_extern_t *out);
// Good until `memory_bytes` changes.
uint8_t *sandbox_get_memory(struct sandbox *sandbox, const wasmtime_extern_t *memory, size_t *size);

// task_step, for code that an import can reach. It aborts on a fiber: that import should have had `may_wait`.
RESULT sandbox_step(uint64_t cost_ns, struct err *err);
