#include "enclave/component/layout.h"

#define TYPE_SIZE_MAX_BYTES (256 * MIB)
#define FLAGS_MAX 32

static enum core_type flat_at(const struct type *type, unsigned position) {
    return type->flat_types >> 2 * position & 3;
}

static enum core_type join(enum core_type a, enum core_type b) {
    if (a == b) {
        return a;
    }
    return (a == CORE_I32 || a == CORE_F32) && (b == CORE_I32 || b == CORE_F32) ? CORE_I32 : CORE_I64;
}

// Adds the core values of `part` from position `start`, joining them with any that are there already.
static void add_flat(struct type *type, unsigned start, const struct type *part) {
    unsigned end = start + part->flat_count;
    for (unsigned at = start; end <= FLAT_PARAMETERS_MAX && at < end; at++) {
        enum core_type added = flat_at(part, at - start);
        enum core_type joined = at < type->flat_count ? join(flat_at(type, at), added) : added;
        type->flat_types = (type->flat_types & ~(3U << 2 * at)) | (uint32_t)joined << 2 * at;
    }
    type->flat_count = (uint8_t)max_u64(type->flat_count, min_u64(end, FLAT_PARAMETERS_MAX + 1));
}

static uint64_t lay_out_scalar(struct type *type, uint32_t size, enum core_type flat) {
    type->alignment = (uint8_t)size;
    type->flat_count = 1;
    type->flat_types = flat;
    return size;
}

static uint64_t lay_out_pointer_and_length(struct type *type) {
    type->alignment = 4;
    type->flat_count = 2;
    return 8;
}

static uint64_t lay_out_fields(struct type *type, struct member *fields) {
    uint64_t size = 0;
    type->alignment = 1;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const struct type *field = fields[i].type;
        if (!field) {
            return UINT64_MAX;
        }
        size = round_up(size, field->alignment);
        fields[i].offset = (uint32_t)size;
        size += field->size;
        type->alignment = (uint8_t)max_u64(type->alignment, field->alignment);
        add_flat(type, type->flat_count, field);
    }
    return round_up(size, type->alignment);
}

static uint64_t lay_out_cases(struct type *type, struct member *cases) {
    uint64_t discriminant_size = lay_out_scalar(type, type_discriminant_size(type), CORE_I32);
    uint64_t payload_size = 0;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const struct type *payload = cases[i].type;
        if (payload) {
            payload_size = max_u64(payload_size, payload->size);
            type->alignment = (uint8_t)max_u64(type->alignment, payload->alignment);
            add_flat(type, 1, payload);
        }
    }
    uint32_t offset = (uint32_t)round_up(discriminant_size, type->alignment);
    for (uint32_t i = 0; i < type->member_count; i++) {
        cases[i].offset = offset;
    }
    return round_up(offset + payload_size, type->alignment);
}

// Returns the size, or UINT64_MAX if the parts do not suit the kind.
static uint64_t lay_out(struct type *type, struct member *members) {
    uint32_t count = type->member_count;
    switch (type->kind) {
    case TYPE_BOOL:
    case TYPE_S8:
    case TYPE_U8:
        return lay_out_scalar(type, 1, CORE_I32);
    case TYPE_S16:
    case TYPE_U16:
        return lay_out_scalar(type, 2, CORE_I32);
    case TYPE_S32:
    case TYPE_U32:
    case TYPE_CHAR:
        return lay_out_scalar(type, 4, CORE_I32);
    case TYPE_S64:
    case TYPE_U64:
        return lay_out_scalar(type, 8, CORE_I64);
    case TYPE_F32:
        return lay_out_scalar(type, 4, CORE_F32);
    case TYPE_F64:
        return lay_out_scalar(type, 8, CORE_F64);
    case TYPE_STRING:
        return lay_out_pointer_and_length(type);
    case TYPE_LIST:
        type->element = count == 1 ? members[0].type : NULL;
        type->member_count = 0;
        return type->element && type->element->size ? lay_out_pointer_and_length(type) : UINT64_MAX;
    case TYPE_RECORD:
    case TYPE_TUPLE:
        return lay_out_fields(type, members);
    case TYPE_FLAGS:
        return count <= FLAGS_MAX ? lay_out_scalar(type, count <= 8 ? 1 : count <= 16 ? 2 : 4, CORE_I32) : UINT64_MAX;
    case TYPE_OWN:
    case TYPE_BORROW:
        type->has_handles = true;
        return type->resource ? lay_out_scalar(type, 4, CORE_I32) : UINT64_MAX;
    default:
        return lay_out_cases(type, members);
    }
}

bool type_lay_out(struct type *type, struct member *members) {
    type->members = members;
    type->depth = 1;
    for (uint32_t i = 0; i < type->member_count; i++) {
        if (members[i].type) {
            type->depth = (uint8_t)max_u64(type->depth, members[i].type->depth + 1U);
            type->has_handles |= members[i].type->has_handles;
        }
    }
    uint64_t size = lay_out(type, members);
    type->size = (uint32_t)size;
    return size <= TYPE_SIZE_MAX_BYTES && type->depth <= TYPE_DEPTH_MAX;
}

// Whatever is not set here is a pointer: CORE_I32 is zero.
struct core_signature signature_of_lifted(const struct function_type *type) {
    struct core_signature signature = {.parameter_count = 1, .result_count = type->result != NULL};
    if (!type_is_spilled(type->parameters, FLAT_PARAMETERS_MAX)) {
        signature.parameter_count = type->parameters->flat_count;
        for (unsigned i = 0; i < signature.parameter_count; i++) {
            signature.parameters[i] = (uint8_t)flat_at(type->parameters, i);
        }
    }
    if (type->result && !type_is_spilled(type->result, FLAT_RESULTS_MAX)) {
        signature.result = (uint8_t)flat_at(type->result, 0);
    }
    return signature;
}

struct core_signature signature_of_lowered(const struct function_type *type) {
    struct core_signature signature = signature_of_lifted(type);
    // The caller says where the result goes, in one more parameter.
    if (type_is_spilled(type->result, FLAT_RESULTS_MAX)) {
        signature.parameter_count++;
        signature.result_count = 0;
    }
    return signature;
}
