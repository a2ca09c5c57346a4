// How often things have happened in the whole server since it started. Whoever does one of them adds to it.
#pragma once

#include <stdint.h>

struct tally {
    uint64_t started_ns;  // by task_now_ns
    uint64_t connections;
    uint64_t requests;
    uint64_t refusals;  // requests that were answered with 503
    uint64_t secrets_stored;
    uint64_t secrets_retrieved;  // values that guests were given
    uint64_t quotes_checked;     // of other enclaves

    // What leaves the enclave on SGX. OpenSSL's calls for its random numbers are not counted.
    uint64_t rings;
    uint64_t sleeps;
    uint64_t system_calls;
    uint64_t clock_reads;
};

extern struct tally tally;
