// The task that asks the time servers, round after round.
#pragma once

#include "base/buf.h"

#define SYNC_SERVERS_MAX 5

struct sync_status {
    uint64_t wall_ns;  // 0 until a server has answered
    uint64_t age_ns;
    uint64_t syncs;
    uint64_t failures;
    const char *last_failure;  // empty if there was none
};

// `servers` has a HOST[:PORT] on each line. `names` gets them in their one spelling, with spaces between.
RESULT sync_init(struct slice servers, struct slice roots, uint64_t interval_ns, struct buf *names, struct err *err);
// Starts the task, and waits for the first time, however long that takes. `past_ns` is as for nts_client_ask.
RESULT sync_start(uint64_t past_ns, struct err *err);
// Never waits.
struct sync_status sync_status(void);
