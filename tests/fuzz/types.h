// Component types that the fuzzer chooses.
#pragma once

#include "base/slice.h"
#include "enclave/component/plan.h"

extern const struct resource types_resources[2];

// Takes a letter for the kind, counted from `a` in the order of enum type_kind, then a digit for the number of
// members where that varies, and then their types, with `_` for no payload. Members are named a, b, c and so on.
// Every input gives a type that a component could have.
const struct type *types_take(struct slice *in);
// A record whose one field has that type.
const struct type *types_as_parameter(const struct type *type);
