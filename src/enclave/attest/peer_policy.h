// What an app requires of a server that is itself an enclave.
#pragma once

#include "attest/ratls.h"
#include "enclave/trust/crypto.h"

#define PEER_POLICY_CLAIMS_MAX 32
#define PEER_POLICY_SERVERS_MAX 4
#define PEER_POLICY_MAX_BYTES (32 * KIB)

enum peer_pin {
    PIN_MRENCLAVE,
    PIN_MRSIGNER,
    PIN_MRTD,
    PIN_COUNT
};

// Start from zeroed memory. Set `tee` and `mode`, and leave the rest to these functions, which copy what they are
// given.
struct peer_policy {
    enum tee tee;
    enum ratls_mode mode;
    struct buf pins[PIN_COUNT];
    struct buf claims;   // pairs of a prefixed OID with its NUL, and a prefixed value
    struct buf servers;  // prefixed URLs
    size_t claim_count;
    size_t server_count;
    struct digest digest;  // of all the above, once finished
};

void peer_policy_free(struct peer_policy *policy);
RESULT peer_policy_pin(struct peer_policy *policy, enum peer_pin pin, struct slice value, struct err *err);
RESULT peer_policy_expect(struct peer_policy *policy, struct slice oid, struct slice value, struct err *err);
RESULT peer_policy_add_server(struct peer_policy *policy, struct slice url, struct err *err);
// Refuses a policy that any enclave would meet.
RESULT peer_policy_finish(struct peer_policy *policy, struct err *err);

// These compare only: whether the quote is genuine is for peer_verify. The first takes steps.
RESULT peer_policy_check_leaf(const struct peer_policy *policy, const X509 *leaf, struct err *err);
RESULT peer_policy_check_quote(const struct peer_policy *policy, const struct quote *quote, struct err *err);
