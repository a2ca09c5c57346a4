// AES-256-GCM decryption that copies as it goes: each byte of the host's memory is read once, in aligned units, and
// that one value is both authenticated and decrypted. One loop is built for two widths of vector.
#pragma once

#include "enclave/trust/crypto.h"

#define GCM_BLOCK_BYTES 16
#define GCM_ROUNDS 14
// The loop takes so many vectors at a time.
#define GCM_VECTORS 8
#define GCM_POWERS (2 * GCM_VECTORS)
#define GCM_SOURCE_ALIGNMENT 32

enum gcm_width {
    GCM_NONE,
    GCM_NARROW,  // AES-NI, PCLMULQDQ and AVX2
    GCM_WIDE,    // VAES and VPCLMULQDQ as well
};

struct gcm_key {
    uint8_t rounds[GCM_ROUNDS + 1][GCM_BLOCK_BYTES];
    uint8_t powers[GCM_POWERS][GCM_BLOCK_BYTES];  // of the hash key, highest first
};

// The widest that this CPU has.
enum gcm_width gcm_widest(void);

// These need at least GCM_NARROW.
void gcm_key_init(struct gcm_key *out, const struct key *key);
// As cipher_open with nothing bound, but `from` is the ciphertext followed by its tag, in aligned shared memory.
MUST_USE bool gcm_open(const struct gcm_key *key, enum gcm_width width, uint64_t nonce, const volatile uint64_t *from,
                       uint8_t *to, size_t len);
