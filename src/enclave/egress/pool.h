// How a transfer gets a connection from its app's egress, and gives it back. egress.c implements it.
#pragma once

#include "enclave/egress/connection.h"
#include "enclave/egress/egress.h"

// How long one transfer may take.
uint64_t pool_deadline_ns(const struct egress *egress);

// Applies the app's policy, and then lends a connection that has been idle for less than `idle_max_ns`, or else a new
// one. The current task's account pays for it. It waits as connection_open does.
RESULT pool_borrow(struct egress *egress, const struct outgoing *request, uint64_t idle_max_ns, uint64_t deadline_ns,
                   struct connection **out, bool *is_reused, struct err *err);

enum pool_outcome {
    POOL_BROKEN,    // the transfer did not finish
    POOL_SPENT,     // it did, and the connection can carry no other
    POOL_REUSABLE,  // both messages are whole, and neither side has asked to close
};

// Never waits.
void pool_return(struct connection *connection, enum pool_outcome outcome);
