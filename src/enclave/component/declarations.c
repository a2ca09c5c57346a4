#include "enclave/component/declarations.h"

enum type_code {
    CODE_RESOURCE = 0x3F,
    CODE_FUNCTION = 0x40,
    CODE_COMPONENT = 0x41,
    CODE_INSTANCE = 0x42,
    CODE_BORROW = 0x68,
    CODE_OWN = 0x69,
    CODE_RESULT = 0x6A,
    CODE_OPTION = 0x6B,
    CODE_ENUM = 0x6D,
    CODE_FLAGS = 0x6E,
    CODE_TUPLE = 0x6F,
    CODE_LIST = 0x70,
    CODE_VARIANT = 0x71,
    CODE_RECORD = 0x72,
    // The primitives count down from bool to string, in the order of enum type_kind.
    CODE_STRING = 0x73,
    CODE_BOOL = 0x7F,
};

static result new_value_type(struct flattener *flattener, enum type_kind kind, struct symbol **out, struct err *err) {
    TRY(symbol_new(flattener, out, err));
    (*out)->kind = kind;
    (*out)->depth = 1;
    return OK;
}

static bool is_at_primitive(const struct binary *in) {
    return in->rest.len && in->rest.data[0] >= CODE_STRING && in->rest.data[0] <= CODE_BOOL;
}

static result read_value_type(const struct scope *scope, struct binary *in, struct symbol **out, struct err *err) {
    if (!is_at_primitive(in)) {
        return scope_read(scope, in, SORT_TYPE, out, err);
    }
    enum type_kind kind = CODE_BOOL - binary_byte(in);
    struct symbol **primitive = &scope->flattener->primitives[kind];
    if (!*primitive) {
        TRY(new_value_type(scope->flattener, kind, primitive, err));
    }
    *out = *primitive;
    return OK;
}

// Adds a member to `type`, reading the member's type if it has one.
static result read_member(const struct scope *scope, struct binary *in, struct symbol *type, struct slice name,
                          bool has_type, struct err *err) {
    struct named member = {.name = name};
    if (has_type) {
        TRY(read_value_type(scope, in, &member.symbol, err));
        type->depth = (uint32_t)max_u64(type->depth, member.symbol->depth + 1);
    }
    return named_list_add(scope->flattener, &type->members, member, err);
}

static result read_members(const struct scope *scope, struct binary *in, enum type_kind kind, struct symbol **out,
                           struct err *err) {
    TRY(new_value_type(scope->flattener, kind, out, err));
    for (uint32_t left = binary_count(in); left; left--) {
        struct slice name = kind == TYPE_TUPLE ? SLICE("") : binary_sized(in);
        bool has_type = kind == TYPE_VARIANT ? binary_byte(in) : kind == TYPE_RECORD || kind == TYPE_TUPLE;
        TRY(read_member(scope, in, *out, name, has_type, err));
        if (kind == TYPE_VARIANT && binary_byte(in)) {
            binary_fail(in);
        }
    }
    return OK;
}

static result read_function_type(const struct scope *scope, struct binary *in, struct symbol **out, struct err *err) {
    TRY(symbol_new(scope->flattener, out, err));
    TRY(read_members(scope, in, TYPE_RECORD, &(*out)->parameters, err));
    if (binary_accept(in, 0)) {
        return read_value_type(scope, in, &(*out)->result, err);
    }
    if (!binary_accept(in, 1) || binary_u32(in)) {
        binary_fail(in);
    }
    return OK;
}

// Resources are written to the plan last, since a guest's gets its name only when it is exported.
static result new_resource(struct flattener *flattener, struct symbol **out, struct err *err) {
    TRY(symbol_new(flattener, out, err));
    (*out)->is_resource = true;
    (*out)->index = flattener->resources.count;
    return named_list_add(flattener, &flattener->resources, (struct named){.symbol = *out}, err);
}

static result read_resource(const struct scope *scope, struct binary *in, struct symbol **out, struct err *err) {
    const uint8_t core_i32 = 0x7F;
    if (!binary_accept(in, core_i32)) {
        binary_fail(in);
    }
    TRY(new_resource(scope->flattener, out, err));
    (*out)->side = scope->side;
    if (binary_byte(in)) {
        struct symbol *destructor = NULL;
        TRY(scope_read(scope, in, SORT_CORE_FUNCTION, &destructor, err));
        (*out)->destructor = destructor->index;
    }
    return OK;
}

result read_description(const struct scope *scope, struct binary *in, struct description *out, struct err *err) {
    *out = (struct description){.sort = read_sort(in)};
    if (out->sort == SORT_TYPE && binary_byte(in)) {
        return OK;
    }
    return scope_read(scope, in, out->sort == SORT_MODULE ? SORT_CORE_TYPE : SORT_TYPE, &out->type, err);
}

static result read_declared_export(struct scope *scope, struct binary *in, struct slice interface, struct err *err) {
    struct named export = {.name = read_extern_name(in)};
    struct description description;
    TRY(read_description(scope, in, &description, err));
    export.sort = description.sort;
    if (!scope->is_skipping) {
        TRY(declare_host_import(scope, interface, export.name, description, &export.symbol, err));
        TRY(scope_add(scope, export.sort, export.symbol, err));
    }
    return named_list_add(scope->flattener, &scope->exports, export, err);
}

// The body of an instance type or a component type. Unless the scope is skipping, it describes the host's `interface`.
static result read_declarations(struct scope *scope, struct binary *in, struct slice interface, struct err *err) {
    for (uint32_t left = binary_count(in); left; left--) {
        switch (binary_byte(in)) {
        case 0:
            binary_skip_core_type(in);
            break;
        case 1:
            TRY(declare_type(scope, in, err));
            break;
        case 2:
            TRY(scope_read_alias(scope, in, err));
            break;
        default:  // an export, or a component type's import
            TRY(read_declared_export(scope, in, interface, err));
        }
        TRY(binary_finish(in, err));
    }
    return OK;
}

// An instance type makes new resources each time that it is imported, so we keep its code and read it again then.
static result read_declared_type(const struct scope *scope, struct binary *in, struct symbol **out, struct err *err) {
    struct scope *inner = NULL;
    TRY(scope_new(scope->flattener, scope, scope->depth + 1, &inner, err));
    TRY(symbol_new(scope->flattener, out, err));
    (*out)->code = in->rest;
    (*out)->scope = scope;
    inner->is_skipping = true;
    TRY(read_declarations(inner, in, SLICE(""), err));
    (*out)->members = inner->exports;
    return OK;
}

static result read_type(const struct scope *scope, struct binary *in, struct symbol **out, struct err *err) {
    if (is_at_primitive(in)) {
        return read_value_type(scope, in, out, err);
    }
    enum type_code code = binary_byte(in);
    switch (code) {
    case CODE_RECORD:
        return read_members(scope, in, TYPE_RECORD, out, err);
    case CODE_VARIANT:
        return read_members(scope, in, TYPE_VARIANT, out, err);
    case CODE_TUPLE:
        return read_members(scope, in, TYPE_TUPLE, out, err);
    case CODE_FLAGS:
        return read_members(scope, in, TYPE_FLAGS, out, err);
    case CODE_ENUM:
        return read_members(scope, in, TYPE_ENUM, out, err);
    case CODE_LIST:
        TRY(new_value_type(scope->flattener, TYPE_LIST, out, err));
        return read_member(scope, in, *out, SLICE(""), true, err);
    case CODE_OPTION:
        TRY(new_value_type(scope->flattener, TYPE_OPTION, out, err));
        TRY(read_member(scope, in, *out, SLICE("none"), false, err));
        return read_member(scope, in, *out, SLICE("some"), true, err);
    case CODE_RESULT:
        TRY(new_value_type(scope->flattener, TYPE_RESULT, out, err));
        TRY(read_member(scope, in, *out, SLICE("ok"), binary_byte(in), err));
        return read_member(scope, in, *out, SLICE("error"), binary_byte(in), err);
    case CODE_OWN:
    case CODE_BORROW:
        TRY(new_value_type(scope->flattener, code == CODE_OWN ? TYPE_OWN : TYPE_BORROW, out, err));
        return scope_read(scope, in, SORT_TYPE, &(*out)->resource, err);
    case CODE_FUNCTION:
        return read_function_type(scope, in, out, err);
    case CODE_RESOURCE:
        return read_resource(scope, in, out, err);
    case CODE_COMPONENT:
    case CODE_INSTANCE:
        return read_declared_type(scope, in, out, err);
    default:
        binary_fail(in);
        return binary_finish(in, err);
    }
}

result declare_type(struct scope *scope, struct binary *in, struct err *err) {
    struct symbol *type = NULL;
    TRY(read_type(scope, in, &type, err));
    return scope_add(scope, SORT_TYPE, type, err);
}

static uint32_t index_of(const struct symbol *symbol) {
    return symbol ? symbol->index : PLAN_NONE;
}

// Only the types that functions use go into the plan, each once and after its parts.
static result plan_add_type(struct flattener *flattener, struct symbol *type, struct err *err) {
    if (!type || type->index != PLAN_NONE) {
        return OK;
    }
    REQUIRE(type->depth <= TYPE_DEPTH_MAX, err, ERR_LIMIT, "a function's types nest %u levels deep: the limit is %d",
            type->depth, TYPE_DEPTH_MAX);
    for (uint32_t i = 0; i < type->members.count; i++) {
        TRY(plan_add_type(flattener, type->members.entries[i].symbol, err));
    }
    struct buf *entry = plan_begin_entry(flattener, PLAN_TYPES, &type->index);
    buf_put_u32(entry, type->kind);
    buf_put_u32(entry, index_of(type->resource));
    buf_put_u32(entry, type->members.count);
    for (uint32_t i = 0; i < type->members.count; i++) {
        buf_put_prefixed(entry, type->members.entries[i].name);
        buf_put_u32(entry, index_of(type->members.entries[i].symbol));
    }
    flattener->member_count += type->members.count;
    return OK;
}

result plan_begin_function(struct flattener *flattener, const struct symbol *type, uint32_t item, uint32_t *index,
                           struct err *err) {
    TRY(plan_add_type(flattener, type->parameters, err));
    TRY(plan_add_type(flattener, type->result, err));
    struct buf *entry = plan_begin_entry(flattener, PLAN_FUNCTIONS, index);
    buf_put_u32(entry, index_of(type->parameters));
    buf_put_u32(entry, index_of(type->result));
    buf_put_u32(entry, item);
    return OK;
}

static result declare_host_function(struct flattener *flattener, struct slice interface, struct slice name,
                                    const struct symbol *type, struct symbol **out, struct err *err) {
    TRY(symbol_new(flattener, out, err));
    TRY(plan_begin_function(flattener, type, PLAN_NONE, &(*out)->index, err));
    buf_put_prefixed(&flattener->tables[PLAN_FUNCTIONS], interface);
    buf_put_prefixed(&flattener->tables[PLAN_FUNCTIONS], name);
    return OK;
}

static result declare_host_interface(struct flattener *flattener, struct slice name, const struct symbol *type,
                                     struct symbol **out, struct err *err) {
    struct scope *inner = NULL;
    TRY(scope_new(flattener, type->scope, 1, &inner, err));
    TRY(read_declarations(inner, &(struct binary){type->code}, name, err));
    TRY(symbol_new(flattener, out, err));
    (*out)->members = inner->exports;
    return OK;
}

result declare_host_import(struct scope *scope, struct slice interface, struct slice name,
                           struct description description, struct symbol **out, struct err *err) {
    if (!description.type) {
        TRY(new_resource(scope->flattener, out, err));
        (*out)->interface = interface;
        (*out)->name = name;
        return OK;
    }
    if (description.sort == SORT_TYPE) {
        *out = description.type;
        return OK;
    }
    if (description.sort == SORT_FUNCTION) {
        return declare_host_function(scope->flattener, interface, name, description.type, out, err);
    }
    REQUIRE(description.sort == SORT_INSTANCE && !interface.len, err, ERR_UNSUPPORTED,
            "the import '%s' is a module, a component or a nested interface, which the host never provides: "
            "compose it into the component first",
            PRINTABLE(name));
    return declare_host_interface(scope->flattener, name, description.type, out, err);
}
