// Copies values from one side to another, for calls between the components inside a composed one.
#pragma once

#include "enclave/component/value.h"

// Both have the same type, which may be NULL. Runs the guest, in steps.
RESULT transfer_value(struct value from, struct place to, struct err *err);

// What value_resource and place_resource do, for a resource of the host's or a guest's.
RESULT transfer_lift_handle(struct value value, uint64_t *representation, struct err *err);
RESULT transfer_lower_handle(struct place place, uint64_t representation, struct err *err);
