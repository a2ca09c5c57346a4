#include "enclave/json/number.h"

#include "enclave/json/reader.h"
#include "wire/json_write.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TRY_COST_NS 500

bool json_number_is_integer(struct slice text) {
    return !slice_contains(text, '.') && !slice_contains(text, 'e') && !slice_contains(text, 'E');
}

bool json_number_to_integer(struct slice text, struct json_integer *out) {
    out->is_negative = text.data[0] == '-' && slice_skip_prefix(&text, "-");
    return slice_to_u64(text, &out->magnitude);
}

// Going through a double would round an f32 twice. The enclave never sets a locale, so the point is always '.'.
static double read_float(const char *text, bool is_single) {
    return is_single ? strtof(text, NULL) : strtod(text, NULL);
}

bool json_number_to_float(struct slice text, bool is_single, double *out) {
    char terminated[JSON_NUMBER_MAX_BYTES + 1];
    bool fits = slice_to_text(text, terminated, sizeof terminated);
    ASSERT(fits);
    *out = read_float(terminated, is_single);
    return isfinite(*out);
}

void json_s64(struct buf *out, int64_t value) {
    json_separate(out);
    if (value < 0) {
        buf_put_u8(out, '-');
    }
    buf_put_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

// Every decimal of up to FLT_DIG or DBL_DIG digits survives the trip through a normal float, and %g drops trailing
// zeros, so trying fewer digits can only help a subnormal.
static int fewest_digits_to_try(double value, bool is_single) {
    if (fabs(value) < (is_single ? FLT_MIN : DBL_MIN)) {
        return 1;
    }
    return is_single ? FLT_DIG : DBL_DIG;
}

uint64_t json_float(struct buf *out, double value, bool is_single) {
    if (!isfinite(value)) {
        json_null(out);
        return 0;
    }
    char text[32];
    uint64_t cost_ns = 0;
    int digits = fewest_digits_to_try(value, is_single);
    do {
        int len = snprintf(text, sizeof text, "%.*g", digits, value);
        ASSERT(len > 0 && (size_t)len < sizeof text);
        cost_ns += TRY_COST_NS;
    } while (digits++ < DBL_DECIMAL_DIG && read_float(text, is_single) != value);
    json_separate(out);
    buf_put_text(out, text);
    // Many readers would otherwise make it an integer, and lose the sign of a zero.
    if (json_number_is_integer(slice_from_text(text))) {
        buf_put_text(out, ".0");
    }
    return cost_ns;
}
