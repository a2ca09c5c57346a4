// The body of gcm_run_narrow and gcm_run_wide. The including file defines LOOP_NAME, LOOP_TARGET, the type `vector`,
// VECTOR(operation) for an intrinsic of that width, CLMUL, AES_ROUND, AES_LAST_ROUND, spread, widen, fold and
// lane_numbers.

#define LANES (sizeof(vector) / GCM_BLOCK_BYTES)
#define STRIDE_BYTES (GCM_VECTORS * sizeof(vector))

struct product {
    vector low;
    vector middle;
    vector high;
};

LOOP_TARGET static inline vector load(const uint8_t *bytes) {
    vector value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

LOOP_TARGET static inline void store(uint8_t *bytes, vector value) {
    __builtin_memcpy(bytes, &value, sizeof value);
}

LOOP_TARGET static inline void add_product(struct product *sum, vector a, vector b) {
    sum->low ^= CLMUL(a, b, 0x00);
    sum->middle ^= CLMUL(a, b, 0x01) ^ CLMUL(a, b, 0x10);
    sum->high ^= CLMUL(a, b, 0x11);
    // Otherwise the compiler puts the sums off, and runs out of registers.
    __asm__("" : "+x"(sum->low), "+x"(sum->middle), "+x"(sum->high));
}

// Hashing goes between the rounds of AES, since the two use different parts of the CPU.
LOOP_TARGET static inline void run_stride(const struct gcm_key *key, vector *counters, __m128i *hash,
                                          const volatile vector *from, uint8_t *to) {
    const uint8_t *powers = key->powers[GCM_POWERS - GCM_VECTORS * LANES];
    vector blocks[GCM_VECTORS];
    struct product sum = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < GCM_VECTORS; i++) {
        blocks[i] = VECTOR(shuffle_epi8)(*counters, spread(gcm_reversal())) ^ spread(gcm_load(key->rounds[0]));
        *counters = VECTOR(add_epi32)(*counters, spread(_mm_cvtsi32_si128(LANES)));
    }
#pragma GCC unroll 16
    for (size_t round = 1; round < GCM_ROUNDS; round++) {
        vector round_key = spread(gcm_load(key->rounds[round]));
#pragma GCC unroll 8
        for (size_t i = 0; i < GCM_VECTORS; i++) {
            blocks[i] = AES_ROUND(blocks[i], round_key);
        }
        if (round <= GCM_VECTORS) {
            // The first vector comes last, as only it has to wait for the hash of the stride before.
            size_t i = round % GCM_VECTORS;
            vector sealed = from[i];
            store(to + i * sizeof sealed, sealed);
            sealed = VECTOR(shuffle_epi8)(sealed, spread(gcm_reversal()));
            sealed ^= widen(i ? _mm_setzero_si128() : *hash);
            add_product(&sum, sealed, load(powers + i * sizeof sealed));
        }
    }
    *hash = gcm_reduce(fold(sum.low), fold(sum.middle), fold(sum.high));
    vector last_key = spread(gcm_load(key->rounds[GCM_ROUNDS]));
#pragma GCC unroll 8
    for (size_t i = 0; i < GCM_VECTORS; i++) {
        store(to + i * sizeof(vector), AES_LAST_ROUND(blocks[i], last_key ^ load(to + i * sizeof(vector))));
    }
}

LOOP_TARGET size_t LOOP_NAME(const struct gcm_key *key, struct gcm_state *state, const volatile void *from, uint8_t *to,
                             size_t len) {
    vector counters = VECTOR(add_epi32)(spread(state->counter), lane_numbers());
    __m128i hash = state->hash;
    size_t done = 0;
    for (const volatile vector *source = from; len - done >= STRIDE_BYTES;
         source += GCM_VECTORS, done += STRIDE_BYTES) {
        run_stride(key, &counters, &hash, source, to + done);
    }
    state->counter = _mm_add_epi32(state->counter, _mm_cvtsi32_si128((int)(done / GCM_BLOCK_BYTES)));
    state->hash = hash;
    return done;
}
