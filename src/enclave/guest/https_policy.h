// The `ratls-policy` of wit/enclave-os/https.wit.
#pragma once

#include "enclave/attest/peer_policy.h"
#include "enclave/component/value.h"

#define HTTPS_POLICY_TYPE                                                                                              \
    "record{tee: enum{sgx, tdx}, mr-enclave: option<list<u8>>, mr-signer: option<list<u8>>, "                          \
    "mr-td: option<list<u8>>, challenge-nonce: option<list<u8>>, "                                                     \
    "expected-oids: list<record{oid: string, value: list<u8>}>, attestation-servers: list<string>}"

// Fills and finishes `out`, which starts zeroed. It takes steps.
RESULT https_policy_read(struct value value, struct peer_policy *out, struct err *err);
