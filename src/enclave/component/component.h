// A loaded component: its plan, linked to the host's imports, and its compiled core modules, which it only
// borrows. Instances share it.
#pragma once

#include "enclave/component/imports.h"
#include "enclave/engine/program.h"

// Imported functions that the guest can call, and its resource.new, resource.rep and resource.drop.
#define COMPONENT_BUILTINS_MAX 2048

struct account;
struct component;

struct component_export {
    struct slice interface;  // with its version, such as "acme:shop/cart@1.0.0"; empty outside any interface
    struct slice name;
    struct function_type type;
    uint32_t function;  // private
};

// What a call takes before the guest has grown anything.
struct component_needs {
    size_t memory_bytes;   // the starting size of its linear memories
    size_t guest_bytes;    // from instance_limits.guest_account: those memories, and tables
    size_t runtime_bytes;  // from instance_limits.runtime_account: the first fiber stack, and Wasmtime's records
    uint32_t table_elements;
};

// Parses and links a plan from component_flatten, in steps, into one run of pages that `account` pays for. It keeps no
// pointer to `plan`. ERR_UNSUPPORTED names an import that is missing or has the wrong type. All but instance_new works
// before the modules are set.
RESULT component_new(struct slice plan, const struct host_imports *imports, struct account *account,
                     struct component **out, struct err *err);
// Every instance must be gone. It never waits, but it takes Wasmtime's locks, so it must
// not be called from inside one of Wasmtime's own allocations (heap_alloc_reserved). Anywhere else is safe, on a fiber
// too.
void component_free(struct component *component);
DEFINE_FREEP(struct component, component_free)

size_t component_module_count(const struct component *component);
// What its modules must be loaded for.
enum stack_class component_stack_class(const struct component *component);
// The module must stay loaded for as long as instances are made or run.
void component_set_module(struct component *component, size_t index, const struct core_module *module);

struct component_needs component_needs(const struct component *component);

// The exported functions, in the component's order.
size_t component_export_count(const struct component *component);
const struct component_export *component_export_at(const struct component *component, size_t index);
// Finds "name" or "interface/name", split at the last slash. The interface may have no version, or a compatible one; an
// exact match is preferred. NULL if there is none.
const struct component_export *component_find_export(const struct component *component, struct slice path);
