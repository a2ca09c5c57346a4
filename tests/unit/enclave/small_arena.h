// Gives the test program the smallest budget, so that filling the arena is quick.
#pragma once

#include "abi/region.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/memory/sanitizer.h"

#include "unit.h"

#include <stdlib.h>

#define BUDGET_BYTES (16 * MIB)

__attribute__((constructor)) static void choose_budget(void) {
    ASSERT(setenv(ABI_MEMORY_VARIABLE, "16777216", true) == 0);
}

// Tests of wiping look at memory that has been freed.
__attribute__((no_sanitize_address)) static inline bool is_filled_with(const void *start, size_t len, uint8_t byte) {
    uint8_t difference = 0;
    for (size_t i = 0; i < len; i++) {
        difference |= ((const uint8_t *)start)[i] ^ byte;
    }
    return !difference;
}

// Also beyond the size that was asked for.
static inline void fill_with(void *start, size_t len, uint8_t byte) {
    sanitizer_unpoison(start, len);
    memset(start, byte, len);
}

// Takes every page that is left. Each holds the address of the one before.
static inline void *take_all_pages(struct account *account) {
    void *last = NULL;
    for (void **page; (page = arena_alloc_plain(account, ARENA_PAGE_BYTES)); last = page) {
        *page = last;
    }
    return last;
}

// For DEFER.
static inline void free_all_pages(void **last) {
    while (*last) {
        void **page = *last;
        *last = *page;
        arena_free(page, SIZE_MAX);
    }
}
