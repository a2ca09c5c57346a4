// What a machine needs in order to run the enclave in SGX, and which of it this one has.
#pragma once

#include "host/platform.h"

#define SGX_NEEDS_MAX 12

struct sgx_need {
    const char *what;
    const char *remedy;
    bool is_met;
};

struct sgx_needs {
    struct sgx_need items[SGX_NEEDS_MAX];
    size_t count;
    size_t missing_count;
};

// Only looks: it changes and prints nothing.
struct sgx_needs sgx_needs_survey(const struct platform *platform);
