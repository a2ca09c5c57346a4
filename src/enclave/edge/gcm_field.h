// What gcm.c and its loops share. GHASH is computed as POLYVAL of the byte-reversed blocks (RFC 8452, appendix A).
#pragma once

#include "enclave/edge/gcm.h"

#include <immintrin.h>

#define GCM_TARGET __attribute__((target("aes,pclmul,avx2")))

// Both are byte-reversed.
struct gcm_state {
    __m128i counter;
    __m128i hash;
};

// These decrypt as many whole strides of GCM_VECTORS vectors as `len` holds, and return how many bytes that was.
size_t gcm_run_narrow(const struct gcm_key *key, struct gcm_state *state, const volatile void *from, uint8_t *to,
                      size_t len);
size_t gcm_run_wide(const struct gcm_key *key, struct gcm_state *state, const volatile void *from, uint8_t *to,
                    size_t len);

GCM_TARGET static inline __m128i gcm_load(const void *block) {
    return _mm_loadu_si128(block);
}

GCM_TARGET static inline __m128i gcm_reversal(void) {
    return _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

// x^127 + x^126 + x^121 + 1: the field's polynomial without its leading term.
GCM_TARGET static inline __m128i gcm_polynomial(void) {
    return _mm_set_epi64x((long long)0xC200000000000000, 1);
}

// Montgomery reduction of a 256-bit product, whose middle part overlaps both halves.
GCM_TARGET static inline __m128i gcm_reduce(__m128i low, __m128i middle, __m128i high) {
    middle ^= _mm_shuffle_epi32(low, 0x4E) ^ _mm_clmulepi64_si128(low, gcm_polynomial(), 0x10);
    return high ^ _mm_shuffle_epi32(middle, 0x4E) ^ _mm_clmulepi64_si128(middle, gcm_polynomial(), 0x10);
}
