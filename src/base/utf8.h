// Strict UTF-8: no overlong forms, surrogates, or values above U+10FFFF.
#pragma once

#include "base/slice.h"

#define UTF8_MAX_BYTES 4

static inline bool unicode_is_scalar(uint32_t value) {
    return value < 0xD800 || (value > 0xDFFF && value <= 0x10FFFF);
}

// Takes one character. False, leaving `in` unchanged, if it is empty, cut short or invalid.
MUST_USE bool utf8_take(struct slice *in, uint32_t *scalar);
// Returns the number of bytes written.
size_t utf8_encode(uint32_t scalar, uint8_t out[UTF8_MAX_BYTES]);
bool utf8_is_valid(struct slice text);
// Takes about `len` bytes (at least 4), ending between two characters, so that long text can be handled in steps.
struct slice utf8_take_step(struct slice *in, size_t len);
