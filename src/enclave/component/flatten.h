// Turns a component's binary into what the server needs: a small plan, and core modules to compile (see engine.h).
// This runs in the compiling instance, outside any task.
#pragma once

#include "base/buf.h"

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
    struct slice modules[COMPONENT_MODULES_MAX];  // parts of the input, in the order of component_load_module
};

// Validates `wasm`, which is hostile, and flattens it. ERR_MALFORMED, ERR_UNSUPPORTED or ERR_LIMIT says what is wrong
// with it. `out` starts zeroed, and needs flattened_free whatever the outcome.
RESULT component_flatten(struct slice wasm, struct flattened *out, struct err *err);
void flattened_free(struct flattened *flattened);
