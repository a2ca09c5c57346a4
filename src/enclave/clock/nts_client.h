// Asks one time server for the time.
#pragma once

#include "enclave/clock/nts_exchange.h"

// A slower reply is refused. So whoever delays packets puts the clock wrong by less than this.
#define NTS_ROUND_TRIP_MAX_NS NS_PER_S

// Zero it and set `server`.
struct nts_client {
    struct authority server;
    struct nts_session session;
    struct validity validity;
};

// Gives the time as of the slice in which it returns, exchanging keys first if need be. It waits. `past_ns` is a time
// that is known to have come, or 0: a certificate that expired before it is refused.
RESULT nts_client_ask(struct nts_client *client, uint64_t past_ns, uint64_t *wall_ns, struct err *err);
