// Turns a component's binary into what the server needs: a small plan, and core modules to compile (see engine.h).
// This runs in the compiling instance, outside any task.
#pragma once

#include "enclave/component/snapshot.h"

// Limits on a component once its nested components have been instantiated.
#define COMPONENT_MODULES_MAX 64
#define COMPONENT_CORE_INSTANCES_MAX 256
#define COMPONENT_INSTANCES_MAX 128
#define COMPONENT_NESTING_MAX 16
#define COMPONENT_EXPORTS_MAX 4096
#define COMPONENT_PLAN_MAX_BYTES (1 * MIB)

struct flattened {
    struct buf plan;  // for component_new
    size_t module_count;
    // Parts of the input or of `splits`, in the order of component_set_module.
    struct slice modules[COMPONENT_MODULES_MAX];
    size_t split_count;
    struct split {
        const uint8_t *module;
        struct snapshot parts;  // zeroed if it stays whole
    } splits[COMPONENT_MODULES_MAX];
};

// Validates `wasm`, which is hostile, and flattens it. ERR_MALFORMED, ERR_UNSUPPORTED or ERR_LIMIT says what is wrong
// with it. `out` starts zeroed, and needs flattened_free whatever the outcome.
RESULT component_flatten(struct slice wasm, struct flattened *out, struct err *err);
void flattened_free(struct flattened *flattened);
