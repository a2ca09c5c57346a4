// What an enclave's process writes to standard error, which is mostly Gramine's doing. Each line becomes an entry of
// our log, so that the log keeps one format.
#pragma once

#include "base/defs.h"

#define CHATTER_LINE_MAX_BYTES 1000

// Starts zeroed.
struct chatter {
    size_t len;
    char line[CHATTER_LINE_MAX_BYTES];
};

// Logs what a non-blocking pipe holds, with a longer line in pieces. False once the pipe has ended.
bool chatter_read(struct chatter *chatter, int fd);
// The same for the last time, so that a line without its end is logged too.
void chatter_finish(struct chatter *chatter, int fd);
