// The types of component values, with their layout in the canonical ABI. They belong to a loaded component.
#pragma once

#include "base/buf.h"

// How deeply types may nest, so that recursion over a value is safe on a task's stack.
#define TYPE_DEPTH_MAX 32

enum type_kind {
    TYPE_BOOL,
    TYPE_S8,
    TYPE_U8,
    TYPE_S16,
    TYPE_U16,
    TYPE_S32,
    TYPE_U32,
    TYPE_S64,
    TYPE_U64,
    TYPE_F32,
    TYPE_F64,
    TYPE_CHAR,
    TYPE_STRING,
    TYPE_LIST,     // has `element`
    TYPE_RECORD,   // members are the fields
    TYPE_TUPLE,    // members are the fields, with empty names
    TYPE_VARIANT,  // members are the cases
    TYPE_ENUM,     // members are the cases, none with a type
    TYPE_OPTION,   // members are the cases "none" and "some"
    TYPE_RESULT,   // members are the cases "ok" and "error"
    TYPE_FLAGS,    // members name the bits, lowest first; at most 32
    TYPE_OWN,      // has `resource`
    TYPE_BORROW,   // has `resource`
    TYPE_KIND_COUNT,
};

// The cases of an option and of a result.
enum {
    CASE_NONE = 0,
    CASE_SOME = 1,
    CASE_OK = 0,
    CASE_ERROR = 1,
};

struct host_resource;
struct type;

struct resource_type {
    struct slice name;                 // empty if the component never names it
    const struct host_resource *host;  // NULL if a guest defines it, or if we lack it
};

struct member {
    struct slice name;
    const struct type *type;  // NULL for a flag, and for a case without a payload
    uint32_t offset;          // of the field or the payload
};

// Types share their parts, so a walk over a whole type can be far longer than the component: do it in steps.
struct type {
    enum type_kind kind;
    uint32_t size;
    uint8_t alignment;
    uint8_t depth;        // 1 for a type with no parts
    uint8_t flat_count;   // how many core values it flattens to; stops counting at 17
    bool has_handles;     // it is, or holds, an own or a borrow
    uint32_t flat_types;  // those core values, as two bits of enum core_type each, lowest first
    uint32_t member_count;
    const struct member *members;
    const struct type *element;
    const struct resource_type *resource;
};

struct function_type {
    const struct type *parameters;  // a record with a field for each, which may have none
    const struct type *result;      // NULL if it returns nothing
};

// The word that WIT has for the kind, such as "u32", "list" or "record".
const char *type_kind_name(enum type_kind kind);

// True for variants, enums, options and results.
static inline bool type_has_cases(const struct type *type) {
    return type->kind >= TYPE_VARIANT && type->kind <= TYPE_RESULT;
}

// True for records and tuples.
static inline bool type_has_fields(const struct type *type) {
    return type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE;
}

// These write the notation of imports.h, and give up once `out` has failed: its limit bounds their time.
void type_print(const struct type *type, struct buf *out);
void function_type_print(const struct function_type *type, struct buf *out);
