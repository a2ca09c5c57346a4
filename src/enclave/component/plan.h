// A plan in memory, which is the private side of struct component. plan_format.h says what the tables hold.
#pragma once

#include "enclave/component/component.h"
#include "enclave/component/plan_format.h"
#include "enclave/engine/sandbox.h"

struct resource {
    struct resource_type type;
    struct slice interface;
    uint32_t side;
    uint32_t destructor;
};

struct function {
    struct function_type type;
    // For a guest's function.
    uint32_t item;
    struct canon_options options;
    struct core_signature signature;
    // For an import, whose `item` is PLAN_NONE. `host` is NULL if we lack it.
    struct slice interface;
    struct slice name;
    const struct host_function *host;
};

struct item {
    enum item_kind kind;
    union {
        struct {
            uint32_t core_instance;
            struct slice name;
        };
        struct {
            struct core_import import;
            struct canon_options options;
            const struct function *function;
            const struct resource *resource;
        };
    };
};

struct core_instance {
    uint32_t module;
    uint32_t side;
    struct instance_size size;
    uint32_t link_count;
    const uint32_t *links;  // an item for each import
};

struct component {
    uint32_t module_count;
    uint32_t side_count;
    uint32_t most_links;  // of any one core instance
    uint32_t lengths[PLAN_TABLE_COUNT];
    struct resource *resources;
    struct type *types;
    struct function *functions;
    struct item *items;
    struct core_instance *core_instances;
    struct component_export *exports;
    struct core_module *modules;
    struct program program;
    struct spares *spares;
    // Over all core instances.
    size_t memory_bytes;
    size_t table_elements;
    size_t record_bytes;
};

// Parses in steps into one run of pages, which begins with the component. `out` is set as soon as there is one to free.
RESULT plan_parse(struct slice plan, struct account *account, struct component **out, struct err *err);

static inline const struct resource *resource_of(const struct type *handle_type) {
    return CONTAINER_OF(handle_type->resource, const struct resource, type);
}
