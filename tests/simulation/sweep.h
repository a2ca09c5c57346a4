// One run for each allocation or wait along a path, in which that one fails. The request must succeed or fail cleanly,
// the next must succeed, and then the enclave must hold no more than after a run in which nothing failed.
#pragma once

#include "faults.h"

struct sweep_options {
    const char *fault;  // a name, or "all"
    const char *path;   // the same
    uint64_t only;      // if not 0, the one chance to take
    uint64_t most;      // if not 0, how many chances to take on each path, evenly spread
};

// Call it from an idle server. It returns only in the processes that it forks, which go on as that server.
void sweep_run(const struct sweep_options *options);
