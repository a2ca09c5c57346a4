// The cryptography that guests ask for, over OpenSSL. Inputs may have any length, and are worked on in steps.
#pragma once

#include "enclave/trust/crypto.h"

#define GCM_IV_BYTES 12

// In the order of the WIT's enums.
enum hash {
    HASH_SHA256,
    HASH_SHA384,
    HASH_SHA512,
};

// Each signs with the hash of the same number.
enum curve {
    CURVE_P256,
    CURVE_P384,
};

// Room for a hash, a tag, a signature or a key pair.
struct short_bytes {
    uint8_t data[148];
    size_t len;
};

static inline struct slice short_slice(const struct short_bytes *bytes) {
    return slice_new(bytes->data, bytes->len);
}

// For DEFER.
void short_bytes_wipe(struct short_bytes *bytes);

size_t hash_size(enum hash hash);
RESULT hash_compute(enum hash hash, struct slice data, struct short_bytes *out, struct err *err);
RESULT hmac_compute(enum hash hash, struct slice key, struct slice data, struct short_bytes *out, struct err *err);

// AES-256-GCM.
struct gcm_message {
    const uint8_t *key;
    const uint8_t *iv;
    struct slice aad;
    struct slice input;  // a ciphertext ends in its tag
};

// `out` has room for the input and a tag.
RESULT gcm_encrypt(const struct gcm_message *message, uint8_t *out, struct err *err);
// ERR_MALFORMED if the tag is wrong, by when `out` has been written. With a NULL `out` it only checks.
RESULT gcm_decrypt(const struct gcm_message *message, uint8_t *out, struct err *err);

// A pair is the private number, big-endian, and then the uncompressed point.
size_t pair_size(enum curve curve);
struct slice pair_point(enum curve curve, struct slice pair);
RESULT pair_generate(enum curve curve, struct short_bytes *pair, struct err *err);
// ECDSA, with signatures in DER.
RESULT pair_sign(enum curve curve, struct slice pair, struct slice data, struct short_bytes *signature,
                 struct err *err);
RESULT pair_verify(enum curve curve, struct slice pair, struct slice data, struct slice signature, bool *is_valid,
                   struct err *err);
