// The patterns of `docs search`: from its operand, -e, -f or --hex.
#pragma once

#include "base/buf.h"
#include "cli/kit/args.h"

#include <cloister.h>

// Start from zeroed memory.
struct patterns {
    struct buf text;  // each as buf_put_prefixed writes it
    struct cloister_bytes *items;
    size_t count;
};

RESULT patterns_gather(const struct args *args, struct patterns *out, struct err *err);
void patterns_free(struct patterns *patterns);
