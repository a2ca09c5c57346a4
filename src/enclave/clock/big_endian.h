// Integers as NTP and NTS-KE write them.
#pragma once

#include "base/buf.h"

MUST_USE static inline bool take_be16(struct slice *in, uint16_t *out) {
    bool is_taken = slice_take_copy(in, out, sizeof *out);
    *out = is_taken ? __builtin_bswap16(*out) : 0;
    return is_taken;
}

static inline void put_be16(struct buf *out, size_t value) {
    ASSERT(value <= UINT16_MAX);
    buf_put_u8(out, (uint8_t)(value >> 8));
    buf_put_u8(out, (uint8_t)value);
}
