// What the flattener's files share. It runs a component's definitions in order, as instantiation would, but on symbols:
// whatever has an effect at run time goes into the plan, and all the rest is looked up here and forgotten.
#pragma once

#include "enclave/component/binary.h"
#include "enclave/component/flatten.h"
#include "enclave/component/plan_format.h"
#include "enclave/component/type.h"

// The index spaces. The first four are in the order of their codes in the binary.
enum sort {
    SORT_CORE_FUNCTION,
    SORT_CORE_TABLE,
    SORT_CORE_MEMORY,
    SORT_CORE_GLOBAL,
    SORT_CORE_TYPE,
    SORT_MODULE,
    SORT_CORE_INSTANCE,
    SORT_FUNCTION,
    SORT_TYPE,
    SORT_COMPONENT,
    SORT_INSTANCE,
    SORT_COUNT,
};

struct named {
    struct slice name;
    enum sort sort;
    struct symbol *symbol;
};

struct named_list {
    struct named *entries;
    uint32_t count;
    uint32_t capacity;
};

// Whatever an index can name. Validation has checked that each use fits, so no symbol records what it is.
struct symbol {
    uint32_t index;  // in its table of the plan, or PLAN_NONE
    // An instance's exports, a value type's members, or only the names of an instance type's exports.
    struct named_list members;
    // The definition of a module, a component or an instance type, and the scope that its outer aliases start from.
    struct slice code;
    const struct scope *scope;
    // A value type.
    enum type_kind kind;
    uint32_t depth;
    struct symbol *resource;
    // A function type.
    struct symbol *parameters;
    struct symbol *result;
    // A resource.
    bool is_resource;
    uint32_t destructor;
    struct slice interface;
    struct slice name;
    // For a resource or a function, the side that defines it, or PLAN_NONE if it is the host's.
    uint32_t side;
};

struct flattener {
    struct flattened *out;
    struct block *blocks;
    struct buf tables[PLAN_TABLE_COUNT];
    uint32_t lengths[PLAN_TABLE_COUNT];
    uint32_t side_count;
    uint32_t member_count;
    uint32_t link_count;
    struct named_list resources;
    struct symbol *primitives[TYPE_STRING + 1];
    struct symbol placeholder;
};

// A component that is being instantiated, or the declarations of an instance type or a component type.
struct scope {
    struct flattener *flattener;
    const struct scope *outer;
    unsigned depth;
    uint32_t side;
    // Set where we only read to the end of a type: every index then names the placeholder.
    bool is_skipping;
    const struct named_list *arguments;  // NULL in the outermost component, whose imports are the host's
    struct named_list exports;
    struct named_list spaces[SORT_COUNT];
};

// All that these allocate is zeroed, and lasts until flattener_end.
RESULT scope_new(struct flattener *flattener, const struct scope *outer, unsigned depth, struct scope **out,
                 struct err *err);
RESULT symbol_new(struct flattener *flattener, struct symbol **out, struct err *err);
RESULT named_list_add(struct flattener *flattener, struct named_list *list, struct named entry, struct err *err);
void flattener_end(struct flattener *flattener);

RESULT named_list_get(const struct named_list *list, struct slice name, struct symbol **out, struct err *err);
RESULT scope_add(struct scope *scope, enum sort sort, struct symbol *symbol, struct err *err);
// Adds a new symbol that stands for entry `index` of a table in the plan.
RESULT scope_add_planned(struct scope *scope, enum sort sort, uint32_t index, struct err *err);
// Reads an index and looks it up.
RESULT scope_read(const struct scope *scope, struct binary *in, enum sort sort, struct symbol **out, struct err *err);
enum sort read_sort(struct binary *in);
enum sort read_core_sort(struct binary *in);
// The name of an import or an export.
struct slice read_extern_name(struct binary *in);
RESULT scope_read_alias(struct scope *scope, struct binary *in, struct err *err);
// Finds an export of a core instance, and returns it as an item of the plan.
RESULT core_instance_get(struct flattener *flattener, const struct symbol *instance, struct slice name, uint32_t *item,
                         struct err *err);

// Starts an entry of the plan, and returns the buffer to write it to.
struct buf *plan_begin_entry(struct flattener *flattener, enum plan_table table, uint32_t *index);
