#include "abi/shared_copy.h"
#include "enclave/edge/gcm_field.h"

#include <openssl/crypto.h>
#include <string.h>

#define TAIL_MAX_BYTES (GCM_POWERS * GCM_BLOCK_BYTES)

enum gcm_width gcm_widest(void) {
    if (!__builtin_cpu_supports("aes") || !__builtin_cpu_supports("pclmul") || !__builtin_cpu_supports("avx2")) {
        return GCM_NONE;
    }
    return __builtin_cpu_supports("vaes") && __builtin_cpu_supports("vpclmulqdq") ? GCM_WIDE : GCM_NARROW;
}

GCM_TARGET static void put(uint8_t *to, __m128i block) {
    memcpy(to, &block, sizeof block);
}

GCM_TARGET static __m128i reversed(__m128i block) {
    return _mm_shuffle_epi8(block, gcm_reversal());
}

GCM_TARGET static __m128i encrypt(const struct gcm_key *key, __m128i block) {
    block ^= gcm_load(key->rounds[0]);
    for (size_t round = 1; round < GCM_ROUNDS; round++) {
        block = _mm_aesenc_si128(block, gcm_load(key->rounds[round]));
    }
    return _mm_aesenclast_si128(block, gcm_load(key->rounds[GCM_ROUNDS]));
}

GCM_TARGET static __m128i multiply(__m128i a, __m128i b) {
    return gcm_reduce(_mm_clmulepi64_si128(a, b, 0x00),
                      _mm_clmulepi64_si128(a, b, 0x01) ^ _mm_clmulepi64_si128(a, b, 0x10),
                      _mm_clmulepi64_si128(a, b, 0x11));
}

// Without a branch, since the value is secret.
GCM_TARGET static __m128i times_x(__m128i value) {
    __m128i carries = _mm_slli_si128(_mm_srli_epi64(value, 63), 8);
    __m128i overflow = _mm_srai_epi32(_mm_shuffle_epi32(value, 0xFF), 31);
    return _mm_slli_epi64(value, 1) ^ carries ^ (overflow & gcm_polynomial());
}

// FIPS 197, 5.2.
GCM_TARGET static void expand(struct gcm_key *out, const struct key *key) {
    memcpy(out->rounds, key->bytes, sizeof key->bytes);
    for (size_t round = 2; round <= GCM_ROUNDS; round++) {
        __m128i substituted = _mm_aeskeygenassist_si128(gcm_load(out->rounds[round - 1]), 0);
        __m128i word = round % 2
                           ? _mm_shuffle_epi32(substituted, 0xAA)
                           : _mm_xor_si128(_mm_shuffle_epi32(substituted, 0xFF), _mm_set1_epi32(1 << (round / 2 - 1)));
        __m128i sums = gcm_load(out->rounds[round - 2]);
        sums ^= _mm_slli_si128(sums, 4);
        sums ^= _mm_slli_si128(sums, 8);
        put(out->rounds[round], sums ^ word);
    }
}

GCM_TARGET void gcm_key_init(struct gcm_key *out, const struct key *key) {
    expand(out, key);
    __m128i hash_key = times_x(reversed(encrypt(out, _mm_setzero_si128())));
    __m128i power = hash_key;
    for (size_t i = GCM_POWERS; i-- > 0; power = multiply(power, hash_key)) {
        put(out->powers[i], power);
    }
}

GCM_TARGET static void absorb(const struct gcm_key *key, struct gcm_state *state, __m128i reversed_block) {
    state->hash = multiply(state->hash ^ reversed_block, gcm_load(key->powers[GCM_POWERS - 1]));
}

GCM_TARGET static __m128i next_keystream(const struct gcm_key *key, struct gcm_state *state) {
    __m128i block = reversed(state->counter);
    state->counter = _mm_add_epi32(state->counter, _mm_cvtsi32_si128(1));
    return encrypt(key, block);
}

GCM_TARGET static void run_tail(const struct gcm_key *key, struct gcm_state *state, struct slice sealed, uint8_t *to) {
    for (; sealed.len; to += GCM_BLOCK_BYTES) {
        struct slice part = slice_take_up_to(&sealed, GCM_BLOCK_BYTES);
        __m128i block = _mm_setzero_si128();
        memcpy(&block, part.data, part.len);
        absorb(key, state, reversed(block));
        block ^= next_keystream(key, state);
        memcpy(to, &block, part.len);
    }
}

GCM_TARGET bool gcm_open(const struct gcm_key *key, enum gcm_width width, uint64_t nonce, const volatile uint64_t *from,
                         uint8_t *to, size_t len) {
    ASSERT(width != GCM_NONE && (uintptr_t)from % GCM_SOURCE_ALIGNMENT == 0 && len <= INT32_MAX);
    struct gcm_state state = {.counter = _mm_set_epi64x((long long)__builtin_bswap64(nonce), 1)};
    __m128i tag_mask = next_keystream(key, &state);
    size_t done = (width == GCM_WIDE ? gcm_run_wide : gcm_run_narrow)(key, &state, from, to, len);

    uint8_t tail[TAIL_MAX_BYTES + CRYPTO_TAG_BYTES];
    shared_copy_in(tail, from + done / sizeof *from, len - done + CRYPTO_TAG_BYTES);
    run_tail(key, &state, slice_new(tail, len - done), to + done);
    absorb(key, &state, _mm_set_epi64x(0, (long long)len * 8));
    __m128i tag = reversed(state.hash) ^ tag_mask;
    if (CRYPTO_memcmp(&tag, tail + (len - done), sizeof tag) != 0) {
        explicit_bzero(to, len);
        return false;
    }
    return true;
}
