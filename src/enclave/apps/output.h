// An app's log: the last lines that its guests have printed, and their traps. It stays in the enclave, and only in
// memory.
#pragma once

#include "base/slice.h"
#include "enclave/task/task.h"

#define GUEST_OUTPUT_BYTES (32 * KIB)
#define GUEST_OUTPUT_LINE_MAX_BYTES (2 * KIB)

enum output_stream {
    OUTPUT_STDOUT,
    OUTPUT_STDERR,
    // These are our own words, so no guest can write to them.
    OUTPUT_TRAP,
    OUTPUT_HTTP,
};

// Where a line is. Zeroed memory is at the first that there ever was.
struct output_position {
    uint64_t lines;
    uint64_t bytes;
};

// Set `account` and leave the rest zero. It pays for the ring from the first line on, and must outlive it.
struct guest_output {
    struct account *account;
    uint8_t *ring;
    struct output_position oldest;
    struct output_position end;
    struct waitq changed;
    size_t followers;  // for whoever limits them
};

struct output_head {
    uint64_t time_ns;
    uint32_t len;
    enum output_stream stream;
};

struct output_line {
    struct output_head head;
    uint8_t text[GUEST_OUTPUT_LINE_MAX_BYTES];
};

void guest_output_free(struct guest_output *output);
// Drops the oldest lines to make room. Without memory for the ring it drops this one, since printing must not fail a
// call. `text` must fit in a line.
void guest_output_add(struct guest_output *output, enum output_stream stream, uint64_t time_ns, struct slice text);

// Moves past the lines that have been dropped, and says how many those are.
uint64_t guest_output_skip_dropped(const struct guest_output *output, struct output_position *position);
// Copies the line at `position`, which must not have been dropped, and moves on. False at the end.
MUST_USE bool guest_output_next(const struct guest_output *output, struct output_position *position,
                                struct output_line *out);
