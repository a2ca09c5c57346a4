// The loop on vectors of two blocks.

#include "enclave/edge/gcm_field.h"

#define LOOP_NAME gcm_run_wide
#define LOOP_TARGET __attribute__((target("aes,pclmul,avx2,vaes,vpclmulqdq")))
#define VECTOR(operation) _mm256_##operation
// A test brings its own, for CPUs that lack these.
#ifndef CLMUL
#define CLMUL _mm256_clmulepi64_epi128
#define AES_ROUND _mm256_aesenc_epi128
#define AES_LAST_ROUND _mm256_aesenclast_epi128
#endif

#define spread(block) _mm256_broadcastsi128_si256(block)
#define widen(block) _mm256_zextsi128_si256(block)
#define fold(value) (_mm256_castsi256_si128(value) ^ _mm256_extracti128_si256(value, 1))
#define lane_numbers() _mm256_set_epi64x(0, 1, 0, 0)

typedef __m256i vector;

#include "enclave/edge/gcm_loop.h"
