// What AddressSanitizer cannot see for itself. In the product these do nothing.
#pragma once

#include "base/defs.h"

#ifdef CLOISTER_SANITIZE

#include <sanitizer/asan_interface.h>

// Any use of poisoned memory is reported.
#define sanitizer_poison __asan_poison_memory_region
#define sanitizer_unpoison __asan_unpoison_memory_region
// Call it on arriving on another stack.
void sanitizer_follow_stack(void);

// The run that holds `address`, which must not be in a free page. NULL outside the arena.
void *arena_run_around(const void *address);
// Visits each stretch of taken pages, apart from the reserve.
void arena_each_span(void (*visit)(const void *start, size_t bytes));
// False when all caches are empty.
bool arena_shrink_any_cache(void);

#else

static inline void sanitizer_poison(const void *start, size_t len) {
    (void)start, (void)len;
}

static inline void sanitizer_unpoison(const void *start, size_t len) {
    (void)start, (void)len;
}

static inline void sanitizer_follow_stack(void) {
}

#endif

// Of `capacity` bytes, lets only the first `used` be touched.
static inline void sanitizer_expose(const void *start, size_t used, size_t capacity) {
    sanitizer_poison((const uint8_t *)start + used, capacity - used);
    sanitizer_unpoison(start, used);
}
