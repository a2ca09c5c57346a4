// What this machine has that SGX needs.
#pragma once

#include "base/defs.h"

struct sgx_machine {
    bool has_sgx1;
    bool has_sgx2;
    bool has_launch_control;
    bool has_instructions;  // AVX, AES-NI and PCLMULQDQ
    uint64_t epc_bytes;     // protected memory
    unsigned long linux_major;
    bool may_use_enclave_device;
    bool may_use_provision_device;  // or need not, since Intel's daemon makes the quotes
    bool has_gramine;
    bool has_signing_tools;
    bool has_quote_library;
    bool has_quote_provider;
};

// Only looks: it changes and prints nothing.
struct sgx_machine sgx_machine_survey(void);

struct cpu_answer {
    unsigned eax, ebx, ecx, edx;
};

// The part that comes from CPUID, for which `ask` stands.
struct sgx_machine sgx_machine_of_cpu(struct cpu_answer (*ask)(unsigned leaf, unsigned subleaf));
