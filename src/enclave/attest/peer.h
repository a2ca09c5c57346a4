// Judging another enclave's evidence. Which enclave it must be is for the caller to check.
#pragma once

#include "attest/ratls.h"
#include "attest/simulated.h"

// Whether simulated quotes count. They prove nothing.
void peer_init(bool allows_simulated);

// Checks that the quote is from genuine hardware that is not being debugged, and that it is bound to the peer's leaf.
// `mode` and `context` are as for ratls_check_binding. It takes steps, and may wait for collateral.
RESULT peer_verify(const struct ratls_message *evidence, SSL *connection, enum ratls_mode mode,
                   const uint8_t context[RATLS_CONTEXT_BYTES], struct err *err);
