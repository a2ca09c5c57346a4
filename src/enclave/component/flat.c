#include "enclave/component/flat.h"

#include "enclave/component/crossing.h"

#include <string.h>

// Core values are zero-extended bits, so the conversions between the joined types of a variant's cases need no code:
// lifting keeps the low bytes, and lowering pads with zeros.

static bool is_pointer_and_length(const struct type *type) {
    return type->kind == TYPE_STRING || type->kind == TYPE_LIST;
}

static result lift(struct place to, const uint64_t *values, struct err *err) {
    const struct type *type = to.type;
    uint32_t first = type->flat_count ? (uint32_t)values[0] : 0;
    if (type_has_fields(type)) {
        for (uint32_t i = 0; i < type->member_count; i++) {
            TRY(lift(place_field(to, i), values, err));
            values += type->members[i].type->flat_count;
        }
    } else if (type_has_cases(type)) {
        REQUIRE(first < type->member_count, err, ERR_TRAP, "the guest gave the invalid discriminant %u", first);
        struct place payload = place_case(to, first);
        return payload.type ? lift(payload, values + 1, err) : OK;
    } else if (is_pointer_and_length(type)) {
        crossing_store(to.crossing, to.address, type->size, first | values[1] << 32);
    } else {
        crossing_store(to.crossing, to.address, type->size, type->kind == TYPE_BOOL ? first != 0 : values[0]);
    }
    return OK;
}

result flat_lift(struct value *value, unsigned flat_max, const uint64_t *values, struct err *err) {
    const struct type *type = value->type;
    if (type_is_spilled(type, flat_max)) {
        value->address = values[0];
        return crossing_check(value->crossing, values[0], type->size, type->alignment, "its arguments or result", err);
    }
    return type ? lift((struct place){type, value->crossing, value->address}, values, err) : OK;
}

static void lower(struct value from, uint64_t *values) {
    const struct type *type = from.type;
    if (type_has_fields(type)) {
        for (uint32_t i = 0; i < type->member_count; i++) {
            lower(value_field(from, i), values);
            values += type->members[i].type->flat_count;
        }
    } else if (type_has_cases(type)) {
        values[0] = crossing_load(from.crossing, from.address, type_discriminant_size(type));
        ASSERT(values[0] < type->member_count);
        const struct member *chosen = &type->members[values[0]];
        if (chosen->type) {
            lower((struct value){chosen->type, from.crossing, from.address + chosen->offset}, values + 1);
        }
    } else if (is_pointer_and_length(type)) {
        values[0] = crossing_load(from.crossing, from.address, 4);
        values[1] = crossing_load(from.crossing, from.address + 4, 4);
    } else if (type->kind == TYPE_S8 || type->kind == TYPE_S16) {
        values[0] = (uint32_t)value_signed(from);
    } else {
        values[0] = crossing_load(from.crossing, from.address, type->size);
    }
}

void flat_lower(struct place place, uint64_t *values) {
    ASSERT(place.type->flat_count <= FLAT_PARAMETERS_MAX);
    memset(values, 0, place.type->flat_count * sizeof *values);
    lower((struct value){place.type, place.crossing, place.address}, values);
}
