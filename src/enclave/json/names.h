// What JSON calls the members of a WIT type, in both directions.
#pragma once

#include "enclave/component/type.h"

// Fields of one record, or parameters of one function.
#define JSON_FIELDS_MAX 1024

// For a field, case or flag. Only a result's "error" differs from WIT.
static inline struct slice json_member_name(const struct type *type, uint32_t index) {
    return type->kind == TYPE_RESULT && index == CASE_ERROR ? SLICE("err") : type->members[index].name;
}

static inline RESULT json_require_few_fields(const struct type *record, struct err *err) {
    REQUIRE(record->member_count <= JSON_FIELDS_MAX, err, ERR_LIMIT,
            "a record of %u fields cannot be passed as JSON: the limit is %d", record->member_count, JSON_FIELDS_MAX);
    return OK;
}
