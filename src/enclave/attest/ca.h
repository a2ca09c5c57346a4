// The operator's CA, which signs the leaves. The host knows its key, so a signature proves nothing about the enclave.
#pragma once

#include "enclave/attest/claims.h"

#include <openssl/ssl.h>

// In DER: the CA's certificate with any above it, back to back, and its key.
RESULT ca_init(struct slice chain, struct slice key, struct err *err);
// The SHA-256 of the CA's certificate.
const struct digest *ca_hash(void);
// Makes a server send the CA's certificates after each leaf.
RESULT ca_add_chain(SSL_CTX *context, struct err *err);

struct leaf_order {
    EVP_PKEY *key;
    const struct claims *common;  // the server's
    const struct claims *own;     // an app's or the platform's
    struct slice host;            // a name that the app's owner has added, or empty
    uint64_t from_s;
    uint64_t until_s;
};

// It reads the claims first, and then lets other tasks run. Free `out` after a failure too.
RESULT ca_sign(struct leaf_order order, X509 **out, struct err *err);
