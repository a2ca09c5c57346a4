// Where the body of an upload comes from.
#pragma once

#include "base/slice.h"
#include "client/cancel.h"

#include <cloister.h>

#define SOURCE_STEP_BYTES (64 * KIB)

struct source {
    // Gives the next bytes, which last until the next call, or none after the last.
    result (*read)(struct source *source, struct slice *out, struct err *err);
    uint64_t length;   // or CLOISTER_UNKNOWN_LENGTH
    const char *name;  // for messages
};

// Set `source.read` to fd_source_read.
struct fd_source {
    struct source source;
    int fd;
    const struct cancel *cancel;  // or NULL
    uint64_t offset;              // bytes read so far; never more than the length
    uint8_t step[SOURCE_STEP_BYTES];
};

RESULT fd_source_read(struct source *source, struct slice *out, struct err *err);
