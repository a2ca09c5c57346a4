#include "abi/shared_copy.h"

#include <string.h>

void shared_copy_in(void *to, const volatile uint64_t *from, size_t len) {
    uint8_t *out = to;
    size_t whole = len / 8;
#pragma GCC unroll 8
    for (size_t i = 0; i < whole; i++) {
        uint64_t word = from[i];
        memcpy(out + 8 * i, &word, 8);
    }
    if (len % 8) {
        uint64_t word = from[whole];
        memcpy(out + 8 * whole, &word, len % 8);
    }
}

void shared_copy_out(volatile uint64_t *to, struct slice from) {
    size_t whole = from.len / 8;
#pragma GCC unroll 8
    for (size_t i = 0; i < whole; i++) {
        uint64_t word = 0;
        memcpy(&word, from.data + 8 * i, 8);
        to[i] = word;
    }
    if (from.len % 8) {
        uint64_t word = 0;
        memcpy(&word, from.data + 8 * whole, from.len % 8);
        to[whole] = word;
    }
}
