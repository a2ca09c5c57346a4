#include "enclave/component/type.h"

#include "enclave/component/imports.h"

const char *type_kind_name(enum type_kind kind) {
    static const char *const names[TYPE_KIND_COUNT] = {
        "bool",   "s8",   "u8",     "s16",   "u16",     "s32",  "u32",    "s64",    "u64",   "f32", "f64",    "char",
        "string", "list", "record", "tuple", "variant", "enum", "option", "result", "flags", "own", "borrow",
    };
    return names[kind];
}

static void print_members(const struct type *type, bool with_names, const char brackets[2], struct buf *out) {
    buf_put_u8(out, (uint8_t)brackets[0]);
    for (uint32_t i = 0; i < type->member_count && !out->failure; i++) {
        const struct member *member = &type->members[i];
        buf_put_text(out, i ? ", " : "");
        if (with_names) {
            buf_put(out, member->name);
            buf_put_text(out, member->type ? ": " : "");
        }
        if (member->type) {
            type_print(member->type, out);
        }
    }
    buf_put_u8(out, (uint8_t)brackets[1]);
}

static void print_arguments(const struct type *first, const struct type *second, struct buf *out) {
    if (!first && !second) {
        return;
    }
    buf_put_text(out, first ? "<" : "<_");
    if (first) {
        type_print(first, out);
    }
    if (second) {
        buf_put_text(out, ", ");
        type_print(second, out);
    }
    buf_put_text(out, ">");
}

// Signatures are compared as text, so a resource that only shares its name with one of the host's is marked.
static void print_resource(const struct resource_type *resource, struct buf *out) {
    buf_put_text(out, resource->host ? "<" : "<foreign:");
    buf_put(out, resource->host ? slice_from_text(resource->host->name) : resource->name);
    buf_put_text(out, ">");
}

void type_print(const struct type *type, struct buf *out) {
    buf_put_text(out, type_kind_name(type->kind));
    if (out->failure) {
        return;
    }
    switch (type->kind) {
    case TYPE_LIST:
        print_arguments(type->element, NULL, out);
        break;
    case TYPE_OPTION:
        print_arguments(type->members[CASE_SOME].type, NULL, out);
        break;
    case TYPE_RESULT:
        print_arguments(type->members[CASE_OK].type, type->members[CASE_ERROR].type, out);
        break;
    case TYPE_TUPLE:
        print_members(type, false, "<>", out);
        break;
    case TYPE_RECORD:
    case TYPE_VARIANT:
    case TYPE_ENUM:
    case TYPE_FLAGS:
        print_members(type, true, "{}", out);
        break;
    case TYPE_OWN:
    case TYPE_BORROW:
        print_resource(type->resource, out);
        break;
    default:
        break;
    }
}

void function_type_print(const struct function_type *type, struct buf *out) {
    print_members(type->parameters, false, "()", out);
    if (type->result) {
        buf_put_text(out, " -> ");
        type_print(type->result, out);
    }
}
