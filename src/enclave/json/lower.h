// Writes a call's JSON arguments straight into the guest, guided by their WIT types. docs/values.md has the mapping.
//
// A guest must be told a list's length first, so each byte is read once more for each list around it. Types
// nest at most TYPE_DEPTH_MAX deep, and a document cannot make that worse.
#pragma once

#include "enclave/component/value.h"
#include "enclave/json/lookup.h"
#include "enclave/json/path.h"

// Handles mean nothing outside their instance, so JSON has no form for them.
static inline bool json_can_call(const struct function_type *function) {
    return !function->parameters->has_handles && !(function->result && function->result->has_handles);
}

// `given` is an object of arguments by name, for a function that json_can_call.
// A value that does not fit its type is ERR_MALFORMED, such as "param 'order.items[2].sku': expected a string, found
// null". It runs the guest and takes steps, and passes on their errors unchanged.
RESULT json_lower_arguments(struct lookup given, struct place arguments, struct err *err);

// Its parts, for other forms of arguments.
RESULT json_lower_value(struct json_reader *reader, struct place place, const struct json_path *path, struct err *err);
// For a field or payload that the JSON leaves out.
RESULT json_lower_absent(struct place place, const struct json_path *path, struct err *err);
// For flags too. `index` starts at zero.
RESULT json_find_case(const struct type *type, struct json_string name, const struct json_path *path, uint32_t *index,
                      struct err *err);
