// Attributes and small macros that every module uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

// Calls function(&variable) when the scope ends. Initialise the variable where it is declared.
#define DEFER(function) __attribute__((cleanup(function)))

// Defines function##p, which frees through a pointer and accepts NULL, for use with DEFER.
#define DEFINE_FREEP(type, function)                                                                                   \
    static inline void function##p(type **object) {                                                                    \
        if (*object) {                                                                                                 \
            function(*object);                                                                                         \
        }                                                                                                              \
    }

// Moves a pointer out of a DEFER variable.
#define TAKE(pointer)                                                                                                  \
    __extension__({                                                                                                    \
        __typeof__(pointer) taken_ = (pointer);                                                                        \
        (pointer) = NULL;                                                                                              \
        taken_;                                                                                                        \
    })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define NS_PER_US ((uint64_t)1000)
#define NS_PER_MS ((uint64_t)1000000)
#define NS_PER_S ((uint64_t)1000000000)

// For our own bugs only, and never compiled out. Bad input gets an error instead.
#define ASSERT(condition) ((condition) ? (void)0 : assert_failed(__FILE__, __LINE__))
_Noreturn void assert_failed(const char *file, int line);

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

// free() for DEFER, on a pointer variable of any type.
void freep(void *pointer);

// Locals start as zeros, unless they have this. It is for large buffers on hot paths.
#define UNINITIALIZED __attribute__((uninitialized))
