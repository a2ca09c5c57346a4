// Finds what someone probably meant to type.
#pragma once

#include "base/slice.h"

// Set `typed`, zero the rest, and offer each candidate. `best` stays NULL unless one is close.
struct suggestion {
    struct slice typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
