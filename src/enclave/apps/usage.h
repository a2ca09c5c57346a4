// What an app's guests have asked of the runtime since it started, under the names of Enclave OS's metrics.
#pragma once

#include <stdint.h>

struct guest_usage {
    // Reading and writing files.
    uint64_t ledger_read_calls;
    uint64_t ledger_read_bytes;
    uint64_t ledger_write_calls;
    uint64_t ledger_write_bytes;

    uint64_t crypto_digest_bytes;
    uint64_t crypto_encdec_bytes;
    uint64_t crypto_random_bytes;
    // Signatures and HMACs alike.
    uint64_t crypto_sign_calls;
    uint64_t crypto_verify_calls;

    // Outbound requests, without and with an RA-TLS policy. Bytes are those of bodies, in both directions.
    uint64_t https_plain_calls;
    uint64_t https_plain_bytes;
    uint64_t https_ratls_calls;
    uint64_t https_ratls_bytes;
};
