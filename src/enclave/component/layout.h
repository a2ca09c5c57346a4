// The canonical ABI's two forms of a type: in memory, and flattened to core values.
#pragma once

#include "enclave/component/type.h"
#include "enclave/engine/program.h"

// Parameters or a result that flatten to more core values than this are passed in memory.
#define FLAT_PARAMETERS_MAX 16
#define FLAT_RESULTS_MAX 1

// Completes a type that has its kind, resource and member count, and whose members' types are complete. A list comes
// with its element as one member. False if the parts do not suit the kind, or if it is too deep or too large.
MUST_USE bool type_lay_out(struct type *type, struct member *members);

// Of a type with cases, in bytes.
static inline uint32_t type_discriminant_size(const struct type *type) {
    return type->member_count <= 1U << 8 ? 1 : type->member_count <= 1U << 16 ? 2 : 4;
}

static inline bool type_is_spilled(const struct type *type, unsigned flat_max) {
    return type && type->flat_count > flat_max;
}

// The core function that a guest provides for a function of this type, and the one that a guest calls.
struct core_signature signature_of_lifted(const struct function_type *type);
struct core_signature signature_of_lowered(const struct function_type *type);
