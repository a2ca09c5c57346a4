// SHA-256 (FIPS 180-4), in the guest's own code.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SHA256_BYTES 32
#define SHA256_BLOCK_BYTES 64

struct sha256 {
    uint32_t state[8];
    uint8_t block[SHA256_BLOCK_BYTES];
    uint64_t total_bytes;
};

struct sha256 sha256_begin(void);
void sha256_add(struct sha256 *hash, const uint8_t *bytes, size_t len);
void sha256_finish(struct sha256 *hash, uint8_t out[SHA256_BYTES]);
