// ECDSA on P-256 with SHA-256, in the form that quotes use: a signature is r and s, and a key x and y, 32 bytes each.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <openssl/evp.h>

#define ECDSA_BYTES 64

static inline void ecdsa_key_free(EVP_PKEY **key) {
    EVP_PKEY_free(*key);
}

// NULL unless `point` is on the curve. `secret` is NULL for a public key.
EVP_PKEY *ecdsa_key_new(struct slice point, const BIGNUM *secret);
// False too if `key` is NULL.
MUST_USE bool ecdsa_verify(EVP_PKEY *key, struct slice message, struct slice signature);
MUST_USE bool ecdsa_sign(EVP_PKEY *key, struct slice message, uint8_t out[ECDSA_BYTES]);

// The digest of `first` followed by `second`.
RESULT digest_pair(const EVP_MD *type, struct slice first, struct slice second, uint8_t *out, struct err *err);
