#include "enclave/platform/cpu.h"

#include <stdlib.h>
#include <string.h>

#define VECTOR_LABEL "OPENSSL_ia32cap=0x"
// The upper half of OpenSSL's first word is ECX of CPUID leaf 1.
#define ECX_BIT(number) ((uint64_t)1 << (32 + (number)))

static const struct {
    const char *name;
    uint64_t bit;
} required[] = {
    {"PCLMULQDQ", ECX_BIT(1)},
    {"SSSE3", ECX_BIT(9)},
    {"AES-NI", ECX_BIT(25)},
};

result cpu_check(const char *openssl_settings, struct err *err) {
    const char *vector = openssl_settings ? strstr(openssl_settings, VECTOR_LABEL) : NULL;
    REQUIRE(vector, err, ERR_INTERNAL, "OpenSSL does not say which CPU features it uses");
    uint64_t features = strtoull(vector + strlen(VECTOR_LABEL), NULL, 16);
    for (size_t i = 0; i < COUNT_OF(required); i++) {
        REQUIRE(features & required[i].bit, err, ERR_HOST,
                "the CPU lacks %s, or the host hides it; without it AES-GCM leaks keys through the cache",
                required[i].name);
    }
    return OK;
}
