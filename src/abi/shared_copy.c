#include "abi/shared_copy.h"

#include <string.h>

// As fast as memcpy, which is free to use unaligned and overlapping accesses.
static void copy_words(volatile void *to, const volatile void *from, size_t count) {
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

void shared_copy_in(void *to, const volatile uint64_t *from, size_t len) {
    size_t whole = len / 8;
    copy_words(to, from, whole);
    if (len % 8) {
        uint64_t word = from[whole];
        memcpy((uint8_t *)to + 8 * whole, &word, len % 8);
    }
}

void shared_copy_out(volatile uint64_t *to, struct slice from) {
    size_t whole = from.len / 8;
    copy_words(to, from.data, whole);
    if (from.len % 8) {
        uint64_t word = 0;
        memcpy(&word, from.data + 8 * whole, from.len % 8);
        to[whole] = word;
    }
}
