// Converts between JSON's numbers and the machine's. Each `text` is a number as json_take_number gives it.
#pragma once

#include "base/buf.h"

struct json_integer {
    uint64_t magnitude;
    bool is_negative;
};

// True if it has neither a fraction nor an exponent.
bool json_number_is_integer(struct slice text);
// False unless it is an integer whose magnitude fits.
MUST_USE bool json_number_to_integer(struct slice text, struct json_integer *out);
// The nearest f32, if `is_single`, or f64. False if that would be infinite.
MUST_USE bool json_number_to_float(struct slice text, bool is_single, double *out);

// These write a value as the functions of json_write.h do.
void json_s64(struct buf *out, int64_t value);
// Rounds to the fewest digits that read back as the same f32, if `is_single`, or f64. NaN and infinities become null.
// Returns what it cost, for task_step: some floats take thirty times as long as others.
uint64_t json_float(struct buf *out, double value, bool is_single);
