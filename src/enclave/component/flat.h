// Moves parameters and results between core values and a crossing's scratch area.
#pragma once

#include "enclave/component/value.h"

// `value` comes with its address in the scratch area, and is filled in from `values`. If its type, which may be NULL,
// flattens to more than `flat_max`, the first of `values` is a pointer instead, and becomes the address.
RESULT flat_lift(struct value *value, unsigned flat_max, const uint64_t *values, struct err *err);
// Writes the core values of a place that has been filled in, and that is not spilled.
void flat_lower(struct place place, uint64_t *values);
