// A running copy of a component. It belongs to one task, whose stack it uses while the guest's fiber is parked.
#pragma once

#include "enclave/component/component.h"

// How deeply calls may nest: from one component into another, into cabi_realloc or into a destructor.
#define INSTANCE_CALL_DEPTH_MAX 8

struct instance;

// The accounts must outlive the instance.
struct instance_limits {
    uint64_t fuel;                    // for start functions and all calls together
    struct account *guest_account;    // pays for linear memories and tables; growth that it refuses returns -1
    struct account *runtime_account;  // pays for fiber stacks, handle tables and Wasmtime's records
    uint32_t handles_max;
    uint32_t table_elements_max;  // over all tables
    // What guest memory is likely to grow to, such as an earlier call's peak, or 0. If the account allows, that much is
    // taken at once, which spares moving it later.
    size_t memory_hint_bytes;
    // If set, it is called once before the guest is first entered from one of its own imports, which takes a second
    // fiber of `bytes` from runtime_account. It may wait for that room.
    result (*before_nesting)(void *owner, size_t bytes, struct err *err);
    void *owner;
};

struct instance_usage {
    uint64_t fuel;
    size_t memory_peak_bytes;  // of linear memory, as the guest sees it
    size_t crowded_out_bytes;  // see struct sandbox
};

// The caller's part in a call. An error from either function ends the call, and comes out unchanged.
struct instance_caller {
    // `arguments` is a record with a field for each parameter. May be NULL if there are none.
    result (*write_arguments)(void *context, struct place arguments, struct err *err);
    // Runs before the guest's post-return, and also when there is no result: its type is then NULL.
    result (*read_result)(void *context, struct value returned, struct err *err);
    void *context;
};

// Runs no guest code. `component` must have all its modules, and outlive the instance. Host functions get `context`.
RESULT instance_new(const struct component *component, const struct instance_limits *limits, void *context,
                    struct instance **out, struct err *err);
// Drops the host resources that the guest still holds. It never waits; follow it with wipe_freed_memory.
void instance_free(struct instance *instance);
DEFINE_FREEP(struct instance, instance_free)
// The same, but it may take steps: to put the instance back as it was at its start, and keep it for instance_new.
void instance_retire(struct instance *instance);

// These two run the guest, in steps. ERR_TRAP is a trap, the end of the fuel or a stack overflow; ERR_MEMORY means that
// an account refused starting memory or a stack. They also fail as task_step does, and as any host function does.
// After a failure, only instance_usage and instance_free are of use.
//
// instance_start makes the core instances and runs their start functions. Call it once, first.
RESULT instance_start(struct instance *instance, struct err *err);
RESULT instance_call(struct instance *instance, const struct component_export *function,
                     const struct instance_caller *caller, struct err *err);

struct instance_usage instance_usage(const struct instance *instance);
// After a trap, as trace_read gives it. Otherwise empty.
struct slice instance_trace(const struct instance *instance);
