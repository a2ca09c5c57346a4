#include "types.h"

#include "enclave/component/layout.h"
#include "fuzz.h"

#define DEPTH_MAX 6
#define LETTERS 26
// Enough for a discriminant of two bytes.
#define MANY_CASES 300

const struct resource types_resources[2] = {{.side = PLAN_NONE}, {.side = PLAN_NONE}};

static struct slice member_name(uint32_t index) {
    char name[] = {(char)('a' + index % LETTERS), (char)('a' + index / LETTERS)};
    return fuzz_copy(slice_new(name, index < LETTERS ? 1 : 2));
}

static uint32_t take_member_count(struct slice *in, enum type_kind kind) {
    switch (kind) {
    case TYPE_LIST:
        return 1;
    case TYPE_OPTION:
    case TYPE_RESULT:
        return 2;
    case TYPE_FLAGS:
        return 1 + (uint8_t)(fuzz_u8(in) - '1') % 32;
    case TYPE_ENUM: {
        uint8_t digit = fuzz_u8(in);
        return digit == '*' ? MANY_CASES : 1 + (uint8_t)(digit - '1') % 8;
    }
    case TYPE_RECORD:
    case TYPE_TUPLE:
    case TYPE_VARIANT:
        return 1 + (uint8_t)(fuzz_u8(in) - '1') % 8;
    default:
        return 0;
    }
}

static const struct type *take(struct slice *in, unsigned depth);

static struct member take_member(struct slice *in, enum type_kind kind, uint32_t index, unsigned depth) {
    static const char *const fixed_names[][2] = {{"none", "some"}, {"ok", "error"}};
    struct member member = {0};
    if (kind == TYPE_OPTION || kind == TYPE_RESULT) {
        member.name = slice_from_text(fixed_names[kind == TYPE_RESULT][index]);
    } else if (kind != TYPE_TUPLE && kind != TYPE_LIST) {
        member.name = member_name(index);
    }
    bool is_bare = kind == TYPE_ENUM || kind == TYPE_FLAGS || (kind == TYPE_OPTION && index == CASE_NONE) ||
                   ((kind == TYPE_VARIANT || kind == TYPE_RESULT) && slice_skip_prefix(in, "_"));
    member.type = is_bare ? NULL : take(in, depth + 1);
    return member;
}

static const struct type *take(struct slice *in, unsigned depth) {
    struct type *type = fuzz_zeroed(sizeof *type);
    uint8_t letter = in->len ? (uint8_t)(fuzz_u8(in) - 'a') : 0;
    type->kind = letter % (depth < DEPTH_MAX ? TYPE_KIND_COUNT : TYPE_LIST);
    if (type->kind == TYPE_OWN || type->kind == TYPE_BORROW) {
        type->resource = &types_resources[fuzz_u8(in) % 2].type;
    }
    type->member_count = take_member_count(in, type->kind);
    struct member *members = fuzz_zeroed(type->member_count * sizeof *members);
    for (uint32_t i = 0; i < type->member_count; i++) {
        members[i] = take_member(in, type->kind, i, depth);
    }
    ASSERT(type_lay_out(type, members));
    return type;
}

const struct type *types_take(struct slice *in) {
    // So that any value fits in the part of the guest's memory that is ours.
    struct slice letters = slice_take_up_to(in, 64);
    return take(&letters, 0);
}

const struct type *types_as_parameter(const struct type *type) {
    struct type *record = fuzz_zeroed(sizeof *record);
    struct member *field = fuzz_zeroed(sizeof *field);
    *record = (struct type){.kind = TYPE_RECORD, .member_count = 1};
    *field = (struct member){.name = SLICE("a"), .type = type};
    ASSERT(type_lay_out(record, field));
    return record;
}
