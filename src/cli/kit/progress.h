// A progress bar on standard error. Unless that is a terminal, nothing is drawn.
#pragma once

#include "base/defs.h"

// Start from {.total_bytes = …}, with 0 if that is unknown.
struct progress {
    uint64_t total_bytes;
    uint64_t done_bytes;
    uint64_t drawn_ms;  // 0 while it is not on the screen
};

void progress_add(struct progress *progress, uint64_t bytes);
// Takes it off the screen until the next progress_add. For DEFER too.
void progress_hide(struct progress *progress);
