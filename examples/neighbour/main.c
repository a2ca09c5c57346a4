// A deliberately bad neighbour, for tests and benchmarks. Every call gets a new instance, so nothing here is freed.
#include "neighbour.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAGE_BYTES 65536
#define STAIN 0xA5

// No data segment covers this, so it holds whatever the runtime put in the starting memory.
static uint8_t untouched[16384];

// Keeps the compiler from dropping writes to `memory`, or predicting reads from it.
static void *opaque(void *memory) {
    __asm__ volatile("" : "+r"(memory) : : "memory");
    return memory;
}

static uint8_t *allocate_or_trap(uint32_t bytes) {
    uint8_t *memory = opaque(malloc(bytes ? bytes : 1));
    if (!memory) {
        abort();
    }
    return memory;
}

// Bypasses malloc, which writes into what it hands out.
static uint8_t *grow_or_trap(uint32_t bytes) {
    int32_t first_page = exports_neighbour_grow((uint32_t)(((uint64_t)bytes + PAGE_BYTES - 1) / PAGE_BYTES));
    if (first_page < 0) {
        abort();
    }
    return (uint8_t *)((uintptr_t)first_page * PAGE_BYTES);
}

uint64_t exports_neighbour_spin(uint64_t rounds) {
    uint64_t state = 1;
    for (uint64_t i = 0; i < rounds; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    return state;
}

uint32_t exports_neighbour_fill(uint32_t bytes, uint32_t times) {
    uint8_t *block = allocate_or_trap(bytes);
    for (uint32_t i = 0; i < times; i++) {
        opaque(memset(block, (uint8_t)i, bytes));
    }
    return times;
}

uint32_t exports_neighbour_copy(uint32_t bytes, uint32_t times) {
    const uint8_t *from = allocate_or_trap(bytes);
    uint8_t *to = allocate_or_trap(bytes);
    for (uint32_t i = 0; i < times; i++) {
        opaque(memcpy(to, from, bytes));
    }
    return times;
}

uint64_t exports_neighbour_host_calls(uint32_t count) {
    uint64_t succeeded = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct timespec now;
        succeeded += clock_gettime(CLOCK_MONOTONIC, &now) == 0;
    }
    return succeeded;
}

uint32_t exports_neighbour_swallow(neighbour_string_t *text) {
    return text->len;
}

uint64_t exports_neighbour_sum(neighbour_list_u32_t *numbers) {
    uint64_t sum = 0;
    for (size_t i = 0; i < numbers->len; i++) {
        sum += numbers->ptr[i];
    }
    return sum;
}

void exports_neighbour_produce(uint32_t bytes, neighbour_string_t *ret) {
    ret->ptr = memset(allocate_or_trap(bytes), 'x', bytes);
    ret->len = bytes;
}

int32_t exports_neighbour_grow(uint32_t pages) {
    return (int32_t)__builtin_wasm_memory_grow(0, pages);
}

void exports_neighbour_sleep(uint32_t millis) {
    struct timespec duration = {.tv_sec = millis / 1000, .tv_nsec = (long)(millis % 1000) * 1000000};
    if (nanosleep(&duration, NULL) != 0) {
        abort();
    }
}

bool exports_neighbour_hold(uint32_t bytes, uint32_t millis) {
    // The WASI adapter allocates on its first use, and traps if it cannot. Let it go first.
    exports_neighbour_host_calls(1);
    uint8_t *block = opaque(malloc(bytes ? bytes : 1));
    if (!block) {
        return false;
    }
    opaque(memset(block, STAIN, bytes));
    exports_neighbour_sleep(millis);
    return true;
}

void exports_neighbour_stain(uint32_t bytes) {
    opaque(memset(untouched, STAIN, sizeof untouched));
    opaque(memset(grow_or_trap(bytes), STAIN, bytes));
}

static uint32_t count_non_zero(const uint8_t *memory, size_t len) {
    uint32_t count = 0;
    for (size_t i = 0; i < len; i++) {
        count += memory[i] != 0;
    }
    return count;
}

uint32_t exports_neighbour_find_stain(uint32_t bytes) {
    return count_non_zero(opaque(untouched), sizeof untouched) + count_non_zero(opaque(grow_or_trap(bytes)), bytes);
}

void exports_neighbour_trap(void) {
    __builtin_trap();
}

// A call through this cannot be turned into a loop, and needs no frame on the C stack.
static uint32_t (*volatile recurse_again)(uint32_t) = exports_neighbour_recurse;

uint32_t exports_neighbour_recurse(uint32_t depth) {
    return depth ? recurse_again(depth - 1) + 1 : 0;
}
