// This enclave's evidence for a connection. Quotes are slow to make and anyone may ask, so they are cached or queued.
#pragma once

#include "attest/ratls.h"

// Of clients' requests, in each mode.
#define QUOTING_QUEUE_MAX 32
#define QUOTING_PER_S_MAX 500
// How long a request may wait for its quote.
#define QUOTING_WAIT_MAX_NS (10 * NS_PER_S)

// Fills in the message's `tee`, `quote` and `quote_time`, for the key of the leaf that this end of the connection
// showed. `context` is the peer's, and is not read for RATLS_DETERMINISTIC. It waits, and fails with ERR_BUSY if no
// quote can be had.
RESULT quoting_prove(SSL *connection, enum ratls_mode mode, const uint8_t context[RATLS_CONTEXT_BYTES],
                     struct ratls_message *message, struct err *err);
