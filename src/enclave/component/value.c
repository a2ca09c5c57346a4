#include "enclave/component/value.h"

#include "base/utf8.h"
#include "enclave/component/crossing.h"
#include "enclave/component/transfer.h"
#include "enclave/task/sliced.h"

#include <string.h>

static bool is_unsigned(enum type_kind kind) {
    return kind == TYPE_U8 || kind == TYPE_U16 || kind == TYPE_U32 || kind == TYPE_U64 || kind == TYPE_FLAGS;
}

static bool is_signed(enum type_kind kind) {
    return kind == TYPE_S8 || kind == TYPE_S16 || kind == TYPE_S32 || kind == TYPE_S64;
}

static uint64_t load(struct value value) {
    return crossing_load(value.crossing, value.address, value.type->size);
}

static void store(struct place place, uint64_t bits) {
    crossing_store(place.crossing, place.address, place.type->size, bits);
}

static uint64_t without_unnamed_flags(const struct type *type, uint64_t bits) {
    return type->kind == TYPE_FLAGS ? bits & (((uint64_t)1 << type->member_count) - 1) : bits;
}

bool value_bool(struct value value) {
    ASSERT(value.type->kind == TYPE_BOOL);
    return load(value) != 0;
}

uint64_t value_unsigned(struct value value) {
    ASSERT(is_unsigned(value.type->kind));
    return without_unnamed_flags(value.type, load(value));
}

int64_t value_signed(struct value value) {
    ASSERT(is_signed(value.type->kind));
    uint64_t sign = (uint64_t)1 << (8 * value.type->size - 1);
    return (int64_t)((load(value) ^ sign) - sign);
}

double value_float(struct value value) {
    ASSERT(value.type->kind == TYPE_F32 || value.type->kind == TYPE_F64);
    union {
        uint64_t bits;
        float single;
        double twice;
    } number = {load(value)};
    return value.type->kind == TYPE_F32 ? number.single : number.twice;
}

result value_char(struct value value, uint32_t *scalar, struct err *err) {
    ASSERT(value.type->kind == TYPE_CHAR);
    *scalar = (uint32_t)load(value);
    REQUIRE(unicode_is_scalar(*scalar), err, ERR_TRAP, "the guest gave an invalid char");
    return OK;
}

struct value value_field(struct value value, uint32_t index) {
    ASSERT(type_has_fields(value.type) && index < value.type->member_count);
    const struct member *field = &value.type->members[index];
    return (struct value){field->type, value.crossing, value.address + field->offset};
}

result value_case(struct value value, uint32_t *index, struct value *payload, struct err *err) {
    ASSERT(type_has_cases(value.type));
    *index = (uint32_t)crossing_load(value.crossing, value.address, type_discriminant_size(value.type));
    REQUIRE(*index < value.type->member_count, err, ERR_TRAP, "the guest gave the invalid discriminant %u", *index);
    if (payload) {
        const struct member *chosen = &value.type->members[*index];
        *payload = (struct value){chosen->type, value.crossing, value.address + chosen->offset};
    }
    return OK;
}

result value_list(struct value value, struct value_list *list, struct err *err) {
    ASSERT(value.type->kind == TYPE_LIST);
    const struct type *element = value.type->element;
    uint64_t both = load(value);
    *list = (struct value_list){{element, value.crossing, (uint32_t)both}, (uint32_t)(both >> 32)};
    return crossing_check(value.crossing, list->first.address, (uint64_t)list->count * element->size,
                          element->alignment, "a list", err);
}

struct value value_element(struct value_list list, uint32_t index) {
    ASSERT(index < list.count);
    list.first.address += (uint64_t)index * list.first.type->size;
    return list.first;
}

result value_bytes(struct value value, struct slice *bytes, struct err *err) {
    struct value_list list;
    TRY(value_list(value, &list, err));
    ASSERT(list.first.type->kind == TYPE_U8);
    *bytes = slice_new(crossing_at(value.crossing, list.first.address, list.count), list.count);
    return OK;
}

result value_resource(struct value value, const struct host_resource *resource, void **object, struct err *err) {
    ASSERT(resource && value.type->resource && value.type->resource->host == resource);
    uint64_t representation = 0;
    TRY(transfer_lift_handle(value, &representation, err));
    *object = (void *)(uintptr_t)representation;
    return OK;
}

void place_bool(struct place place, bool value) {
    ASSERT(place.type->kind == TYPE_BOOL);
    store(place, value);
}

void place_unsigned(struct place place, uint64_t value) {
    ASSERT(is_unsigned(place.type->kind) || place.type->kind == TYPE_CHAR);
    store(place, without_unnamed_flags(place.type, value));
}

void place_signed(struct place place, int64_t value) {
    ASSERT(is_signed(place.type->kind));
    store(place, (uint64_t)value);
}

void place_float(struct place place, double value) {
    uint64_t bits = 0;
    if (place.type->kind == TYPE_F32) {
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    } else {
        ASSERT(place.type->kind == TYPE_F64);
        memcpy(&bits, &value, sizeof value);
    }
    store(place, bits);
}

struct place place_field(struct place place, uint32_t index) {
    ASSERT(type_has_fields(place.type) && index < place.type->member_count);
    const struct member *field = &place.type->members[index];
    return (struct place){field->type, place.crossing, place.address + field->offset};
}

struct place place_case(struct place place, uint32_t index) {
    ASSERT(type_has_cases(place.type) && index < place.type->member_count);
    crossing_store(place.crossing, place.address, type_discriminant_size(place.type), index);
    const struct member *chosen = &place.type->members[index];
    return (struct place){chosen->type, place.crossing, place.address + chosen->offset};
}

result place_list(struct place place, size_t count, struct place_list *list, struct err *err) {
    ASSERT(place.type->kind == TYPE_LIST);
    const struct type *element = place.type->element;
    REQUIRE(count <= UINT32_MAX, err, ERR_TRAP, "a list of %zu elements cannot fit in the guest's memory", count);
    uint32_t pointer = 0;
    TRY(crossing_realloc(place.crossing, &pointer, 0, element->alignment, count * element->size, err));
    store(place, pointer | (uint64_t)count << 32);
    *list = (struct place_list){{element, place.crossing, pointer}, (uint32_t)count};
    return OK;
}

result place_list_shorten(struct place place, size_t count, struct place_list *list, struct err *err) {
    ASSERT(list->first.type->kind == TYPE_U8 && count < list->count);
    uint32_t pointer = (uint32_t)list->first.address;
    // Guests' allocators do not expect to shrink a block to nothing.
    TRY(count ? crossing_realloc(place.crossing, &pointer, list->count, 1, count, err) : OK);
    store(place, pointer | (uint64_t)count << 32);
    list->first.address = pointer;
    list->count = (uint32_t)count;
    return OK;
}

struct place place_element(struct place_list list, uint32_t index) {
    ASSERT(index < list.count);
    list.first.address += (uint64_t)index * list.first.type->size;
    return list.first;
}

uint8_t *place_list_bytes(struct place_list list) {
    ASSERT(list.first.type->kind == TYPE_U8);
    return crossing_at(list.first.crossing, list.first.address, list.count);
}

result place_bytes(struct place place, struct slice bytes, struct err *err) {
    struct place_list list;
    TRY(place_list(place, bytes.len, &list, err));
    return sliced_copy(place_list_bytes(list), bytes, err);
}

result place_resource(struct place place, const struct host_resource *resource, void *object, struct err *err) {
    ASSERT(resource && place.type->resource && place.type->resource->host == resource);
    return transfer_lower_handle(place, (uintptr_t)object, err);
}
