#include "enclave/component/component.h"

#include "enclave/component/builtins.h"
#include "enclave/component/link.h"
#include "enclave/component/running.h"
#include "enclave/component/spares.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/stack.h"
#include "enclave/task/task.h"

#include <stdlib.h>

// Guests that start with this much memory (Rust, JavaScript, Python) expect a deep stack too.
#define LARGE_GUEST_BYTES MIB
#define DEFINE_COST_NS (2 * NS_PER_US)

static result define_builtins(struct component *component, struct err *err) {
    program_init(&component->program, component->memory_bytes >= LARGE_GUEST_BYTES ? STACK_LARGE : STACK_SMALL);
    uint32_t count = 0;
    for (uint32_t i = 0; i < component->lengths[PLAN_ITEMS]; i++) {
        struct item *item = &component->items[i];
        if (item->kind != ITEM_EXPORT) {
            REQUIRE(++count <= COMPONENT_BUILTINS_MAX, err, ERR_LIMIT,
                    "the component has more than %d lowered functions and resource operations", COMPONENT_BUILTINS_MAX);
            item->import = builtin_for(item);
            TRY(program_define(&component->program, &item->import, err));
            TRY(task_step(DEFINE_COST_NS, err));
        }
    }
    return OK;
}

result component_new(struct slice plan, const struct host_imports *imports, struct account *account,
                     struct component **out, struct err *err) {
    DEFER(component_freep) struct component *component = NULL;
    TRY(plan_parse(plan, account, &component, err));
    component->spares = calloc(1, sizeof *component->spares);
    REQUIRE_MEMORY(component->spares, err);
    TRY(link_imports(component, imports, err));
    TRY(define_builtins(component, err));
    *out = TAKE(component);
    return OK;
}

void component_free(struct component *component) {
    if (component->spares) {
        spares_end(component->spares);
        free(component->spares);
    }
    program_end(&component->program);
    arena_free(component, SIZE_MAX);
}

size_t component_module_count(const struct component *component) {
    return component->module_count;
}

enum stack_class component_stack_class(const struct component *component) {
    return component->program.stack_class;
}

void component_set_module(struct component *component, size_t index, const struct core_module *module) {
    ASSERT(index < component->module_count);
    component->modules[index] = *module;
}

struct component_needs component_needs(const struct component *component) {
    size_t fiber_bytes = stack_cost_bytes(stack_class_fiber_bytes(component->program.stack_class));
    return (struct component_needs){
        .memory_bytes = component->memory_bytes,
        .guest_bytes = component->memory_bytes + component->table_elements * TABLE_ELEMENT_BYTES,
        .runtime_bytes = fiber_bytes + instance_record_bytes(component),
        .table_elements = (uint32_t)min_u64(component->table_elements, UINT32_MAX),
    };
}

size_t component_export_count(const struct component *component) {
    return component->lengths[PLAN_EXPORTS];
}

const struct component_export *component_export_at(const struct component *component, size_t index) {
    ASSERT(index < component_export_count(component));
    return &component->exports[index];
}

static bool answers_to(struct slice interface, struct slice asked) {
    return slice_contains(asked, '@') ? link_names_match(interface, asked)
                                      : slice_equal(slice_take_field(&interface, '@'), asked);
}

const struct component_export *component_find_export(const struct component *component, struct slice path) {
    struct slice interface = {0};
    struct slice name = {0};
    if (!slice_split_last(path, '/', &interface, &name)) {
        name = path;
    } else if (!interface.len) {
        return NULL;
    }
    const struct component_export *compatible = NULL;
    for (size_t i = 0; i < component_export_count(component); i++) {
        const struct component_export *export = &component->exports[i];
        if (!slice_equal(export->name, name)) {
            continue;
        }
        if (slice_equal(export->interface, interface)) {
            return export;
        }
        compatible = !compatible && answers_to(export->interface, interface) ? export : compatible;
    }
    return compatible;
}
