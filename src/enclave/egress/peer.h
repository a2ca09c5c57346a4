// Judging another enclave's evidence. Which enclave it must be is for the caller to check.
#pragma once

#include "attest/ratls.h"
#include "attest/simulated.h"

struct peer_options {
    struct slice collateral;    // as for collateral_source_init
    struct slice accepted_tcb;  // Intel's names for the statuses that count besides UpToDate, each ended by LF
    bool allows_simulated;      // although such quotes prove nothing
};

// Adds the options to the security settings. Call it after egress_init.
RESULT peer_init(const struct peer_options *options, struct err *err);

// Checks that the quote is from genuine hardware that is not being debugged, and that it is bound to the peer's leaf.
// `mode` and `context` are as for ratls_check_binding. It takes steps, and may wait for collateral.
RESULT peer_verify(const struct ratls_message *evidence, SSL *connection, enum ratls_mode mode,
                   const uint8_t context[RATLS_CONTEXT_BYTES], struct err *err);
