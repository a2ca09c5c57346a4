// What a machine needs in order to run the enclave in SGX, and which of it this one has.
#pragma once

#include "host/platform.h"
#include "host/sgx_machine.h"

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

struct sgx_needs sgx_needs_of(const struct sgx_machine *machine, const struct platform *platform);
// The profile for this machine: the first generation's only if it can run no other.
const char *sgx_needs_profile(const struct sgx_machine *machine);

// The most for --memory and --compile-memory that stays inside the protected memory. Either is zero if none does.
struct sgx_budget {
    uint64_t memory_bytes;
    uint64_t compile_memory_bytes;
};
struct sgx_budget sgx_needs_budget(const struct sgx_machine *machine, const struct platform *platform);
