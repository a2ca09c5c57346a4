// The only two routines that move bytes to and from shared memory.
// They use aligned 8-byte accesses alone, because narrower ones can leak stale enclave data on some CPUs
// (CVE-2022-21233, CVE-2022-21166), and volatile ones, so that the compiler cannot turn a copy into a second read.
#pragma once

#include "base/slice.h"

static inline size_t shared_words(size_t len) {
    return (len + 7) / 8;
}

void shared_copy_in(void *to, const volatile uint64_t *from, size_t len);
// Pads the last word with zeros.
void shared_copy_out(volatile uint64_t *to, struct slice from);
