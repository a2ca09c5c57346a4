// In SGX the host answers CPUID. By hiding a feature it could push OpenSSL onto code that looks keys up in tables,
// which the host can watch through the cache.
#pragma once

#include "base/err.h"

// Checks what OpenSSL believes, as OPENSSL_info(OPENSSL_INFO_CPU_SETTINGS) gives it. Asking the CPU again would let
// the host give another answer.
RESULT cpu_check(const char *openssl_settings, struct err *err);
