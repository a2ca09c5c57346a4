// Reads a tenant's private key. Its numbers decide how long a signature holds the enclave's thread, so they are bounded
// before anything is computed with them.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <openssl/x509.h>

#define KEY_RSA_MIN_BITS 2048
#define KEY_RSA_MAX_BITS 4096

// `der` is PKCS #8, PKCS #1 or SEC 1. ERR_MALFORMED unless it makes signatures that `leaf` verifies, and
// ERR_UNSUPPORTED unless it is RSA, P-256, P-384 or Ed25519. It takes steps. Free `out` after a failure too.
RESULT key_read_for(const X509 *leaf, struct slice der, EVP_PKEY **out, struct err *err);
