// The private side of struct instance.
#pragma once

#include "enclave/component/handles.h"
#include "enclave/component/instance.h"
#include "enclave/engine/sandbox.h"

struct side {
    struct handle_table handles;
    bool is_entered;  // it is running, or has called out and awaits the answer
    bool must_stay;   // it may not call out: it is in cabi_realloc or a post-return function
};

struct instance {
    struct sandbox sandbox;
    const struct component *component;
    void *context;
    result (*before_nesting)(void *owner, size_t bytes, struct err *err);  // NULL once it has been called
    void *owner;
    struct charge records;
    struct handle_budget handle_budget;
    struct side *sides;
    wasmtime_instance_t *core_instances;
    wasmtime_extern_t *items;  // each is looked up when it is first used
    const wasmtime_extern_t **links;
    bool has_started;
    bool is_sound;  // its start and its last call went well, so nothing is left half done
    struct {
        struct list_node in_component;
        struct list_node in_all;
        size_t bytes;
    } spare;
};

// What an instance is charged for Wasmtime's records and ours.
size_t instance_record_bytes(const struct component *component);
struct sandbox_limits instance_sandbox_limits(const struct instance_limits *limits);
// Ends the charges and the pointers that belong to its last call.
void instance_forget_call(struct instance *instance);

const wasmtime_extern_t *instance_item(struct instance *instance, uint32_t item);
// sandbox_call, within the limit on nesting.
RESULT instance_run(struct instance *instance, uint32_t item, const struct core_signature *signature, uint64_t *values,
                    struct err *err);
// The same for cabi_realloc and post-return functions, during which `side` may not call out.
RESULT instance_run_confined(struct instance *instance, struct side *side, uint32_t item,
                             const struct core_signature *signature, uint64_t *values, struct err *err);

// A failure leaves the side entered, so nothing runs in it after a trap.
RESULT side_enter(struct side *side, struct err *err);

// Calls a guest's function, for the host or for another side.
RESULT instance_call_lifted(struct instance *instance, const struct function *function,
                            const struct instance_caller *caller, struct err *err);
