// The wide loop on a CPU that lacks VAES and VPCLMULQDQ. Each of their instructions is defined as the narrow one on
// either half, so this runs all of the loop but those three instructions.

#include <immintrin.h>

#define HIGH(value) _mm256_extracti128_si256(value, 1)
#define LOW(value) _mm256_castsi256_si128(value)
#define ON_HALVES(narrow, a, b, ...)                                                                                   \
    _mm256_set_m128i(narrow(HIGH(a), HIGH(b), ##__VA_ARGS__), narrow(LOW(a), LOW(b), ##__VA_ARGS__))

#define CLMUL(a, b, which) ON_HALVES(_mm_clmulepi64_si128, a, b, which)
#define AES_ROUND(block, key) ON_HALVES(_mm_aesenc_si128, block, key)
#define AES_LAST_ROUND(block, key) ON_HALVES(_mm_aesenclast_si128, block, key)
#define WIDEST (gcm_widest() ? GCM_WIDE : GCM_NONE)

// NOLINTBEGIN(bugprone-suspicious-include)
#include "edge_gcm_test.c"
#include "enclave/edge/gcm_wide.c"
// NOLINTEND(bugprone-suspicious-include)
