// The unit tests' frame, over cmocka. A file holds TEST(name) { ... } blocks and needs no main.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

void unit_register(const char *name, void (*run)(void));

#define TEST(name)                                                                                                     \
    static void name(void);                                                                                            \
    __attribute__((constructor)) static void name##_register(void) {                                                   \
        unit_register(#name, name);                                                                                    \
    }                                                                                                                  \
    static void name(void)

// Pass this as the last argument of the call under test.
extern struct err *const unit_err;

void unit_expect(result outcome, enum err_code code, const char *words, const char *file, int line);
void unit_expect_slice(struct slice actual, const char *expected, const char *file, int line);

#define EXPECT_OK(call) unit_expect((call), ERR_NONE, "", __FILE__, __LINE__)
// The message must contain `words`.
#define EXPECT_ERR(call, code, words) unit_expect((call), (code), (words), __FILE__, __LINE__)
#define EXPECT_SLICE(actual, expected) unit_expect_slice((actual), (expected), __FILE__, __LINE__)

// A seeded generator for property tests: a number below `bound`. Each test starts from the same seed.
uint64_t unit_random(uint64_t bound);
