// Sizes, durations and counts, as people type and read them. Units may be of either case and follow a space.
#pragma once

#include "base/err.h"

enum quantity {
    QUANTITY_COUNT,     // 5000000, 5_000_000, 5,000,000, 5M or 5e6; k, M, G and T are powers of 1000
    QUANTITY_SIZE,      // bytes: 65536, 40M, 40MB, 40 MiB or 1.5g; every unit is a power of 1024
    QUANTITY_DURATION,  // milliseconds: 500ms, 60s, 2m, 1.5h or 1m30s; a bare number is seconds
};

struct quantity_text {
    char text[32];
};

// A size or a duration is rounded down to whole bytes or milliseconds. A count must be whole.
RESULT quantity_parse(enum quantity quantity, const char *text, uint64_t *out, struct err *err);
// In the largest unit that fits, with at most one decimal. Counts are exact.
struct quantity_text quantity_format(enum quantity quantity, uint64_t value);
// Seconds since 1970, to the minute, in UTC.
struct quantity_text time_format(uint64_t seconds);
