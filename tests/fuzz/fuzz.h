// What every fuzz target uses. A target defines fuzz_one, and reports a wrong answer with ASSERT.
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/slice.h"

// The program's own. fuzz_set_up is optional, and runs once.
void fuzz_set_up(void);
void fuzz_one(struct slice in);

// Starts the definition of what the program calls instead of `function`. programs.cmake must list it.
#define FUZZ_REPLACE(type, function, ...)                                                                              \
    type __wrap_##function(__VA_ARGS__);                                                                               \
    type __wrap_##function(__VA_ARGS__)

extern struct err fuzz_err[1];

// Whether the call, which was given fuzz_err, went well. A failure must come with a message that is one line of text.
bool fuzz_ok(result outcome);
// The same where a failure is a bug.
void fuzz_must(result outcome);
// For a failure that is allowed, and changes nothing.
static inline void fuzz_try(result outcome) {
    fuzz_ok(outcome);
}

// These give zero once the input is used up.
uint8_t fuzz_u8(struct slice *in);
uint64_t fuzz_number(struct slice *in, size_t bytes);

// Parts are separated and not counted, so that an insertion in one leaves the others whole.
#define FUZZ_SEPARATOR "\xFE|\xFE"
// Takes the next part. Like fuzz_copy, it gives a block of its own, so that ASan sees a read past either end.
struct slice fuzz_part(struct slice *in);

// All of these last until the input is done.
struct slice fuzz_copy(struct slice bytes);
void *fuzz_zeroed(size_t bytes);
struct buf *fuzz_buf(void);

// Both our reader and json-c must accept it.
void fuzz_expect_json(const struct buf *text);

// Runs `body` as a task with a deadline, on a clock that moves as it is read, until no task is left. `between` is
// called between slices, and may be NULL.
void fuzz_in_task(void (*body)(struct slice in), struct slice in, void (*between)(void));
