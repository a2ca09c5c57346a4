// How often things have happened in the whole server since it started. Whoever does one of them adds to it.
#pragma once

#include <stdint.h>

struct tally {
    uint64_t started_ns;  // by task_now_ns
    uint64_t connections;
    uint64_t requests;
    uint64_t secrets_stored;
    uint64_t secrets_retrieved;  // values that guests were given
    uint64_t quotes_checked;     // of other enclaves
};

extern struct tally tally;
