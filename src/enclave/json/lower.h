// Writes a call's JSON arguments straight into the guest, guided by their WIT types. docs/values.md has the mapping.
//
// A guest must be told a list's length first, so each byte is read once more for each list around it. Types
// nest at most TYPE_DEPTH_MAX deep, and a document cannot make that worse.
#pragma once

#include "enclave/component/value.h"

// Handles mean nothing outside their instance, so JSON has no form for them.
static inline bool json_can_call(const struct function_type *function) {
    return !function->parameters->has_handles && !(function->result && function->result->has_handles);
}

// `document` has passed json_check, and holds an object of arguments by name for a function that json_can_call.
// A value that does not fit its type is ERR_MALFORMED, such as "param 'order.items[2].sku': expected a string, found
// null". It runs the guest and takes steps, and passes on their errors unchanged.
RESULT json_lower_arguments(struct slice document, struct place arguments, struct err *err);
