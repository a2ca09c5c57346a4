// The few primitives that sealing needs, over OpenSSL: SHA-256, HKDF, AES-256-GCM and randomness.
// None takes steps, so callers bound what they pass.
#pragma once

#include "base/buf.h"

#include <openssl/evp.h>

#define CRYPTO_TAG_BYTES 16

struct key {
    uint8_t bytes[32];
};

struct digest {
    uint8_t bytes[32];
};

// Call before lockdown. OpenSSL reads no configuration and no files afterwards.
RESULT crypto_init(struct err *err);
// Fails with OpenSSL's own reason for its last error, after "what: ", and clears its error queue.
RESULT crypto_failure(enum err_code code, const char *what, struct err *err);

void crypto_random(void *out, size_t len);
// For DEFER.
void key_wipe(struct key *key);
// HKDF-SHA-256, with `purpose` and then `context` as its info.
RESULT key_derive(const struct key *parent, const char *purpose, struct slice context, struct key *out,
                  struct err *err);

RESULT crypto_hash(struct slice bytes, struct digest *out, struct err *err);
// In constant time.
bool digest_equal(const struct digest *a, const struct digest *b);

struct hasher {
    EVP_MD_CTX *context;
};
RESULT hasher_begin(struct hasher *hasher, struct err *err);
void hasher_put(struct hasher *hasher, struct slice bytes);
struct digest hasher_end(struct hasher *hasher);
void hasher_free(struct hasher *hasher);

// One key, set up for many messages. A nonce may be used for only one plaintext under a key.
struct cipher {
    EVP_CIPHER_CTX *context;
};
RESULT cipher_init(struct cipher *cipher, const struct key *key, struct err *err);
void cipher_free(struct cipher *cipher);
// Encrypts `len` bytes where they lie.
void cipher_seal(struct cipher *cipher, uint64_t nonce, struct slice bound, uint8_t *bytes, size_t len,
                 uint8_t tag[CRYPTO_TAG_BYTES]);
// Decrypts `len` bytes where they lie, which must be enclave memory. False, with the bytes wiped, if the tag is wrong.
MUST_USE bool cipher_open(struct cipher *cipher, uint64_t nonce, struct slice bound, uint8_t *bytes, size_t len,
                          const uint8_t tag[CRYPTO_TAG_BYTES]);

// What encrypting or hashing costs, for task_step.
static inline uint64_t crypto_cost_ns(size_t len) {
    return 500 + len / 2;
}
