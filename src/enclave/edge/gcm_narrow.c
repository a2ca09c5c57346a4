// The loop on vectors of one block.

#include "enclave/edge/gcm_field.h"

#define LOOP_NAME gcm_run_narrow
#define LOOP_TARGET GCM_TARGET
#define VECTOR(operation) _mm_##operation
#define CLMUL _mm_clmulepi64_si128
#define AES_ROUND _mm_aesenc_si128
#define AES_LAST_ROUND _mm_aesenclast_si128

#define spread(block) (block)
#define widen(block) (block)
#define fold(value) (value)
#define lane_numbers() _mm_setzero_si128()

typedef __m128i vector;

#include "enclave/edge/gcm_loop.h"
