// The files that `docs put` is to send, with their documents' names. All names are checked before anything is sent.
#pragma once

#include "base/buf.h"
#include "cli/kit/args.h"

struct input {
    char *path;  // NULL for standard input
    char *name;
    uint64_t length;  // CLOISTER_UNKNOWN_LENGTH unless it is a regular file
};

// Start from zeroed memory.
struct inputs {
    struct input *items;  // by name
    size_t count;
    size_t capacity;
};

RESULT inputs_gather(const struct args *args, struct inputs *out, struct err *err);
void inputs_free(struct inputs *inputs);

// Names the compressed format that a file with this start is in, or gives NULL.
const char *input_compression(struct slice start, const char *name);
