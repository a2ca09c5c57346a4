#include "host/sgx_needs.h"

#include "abi/region.h"
#include "abi/sgx.h"
#include "host/gramine.h"
#include "host/quote_library.h"

#define EDMM_LINUX_MAJOR 6
// What an instance takes besides its budget.
#define OVERHEAD_BYTES (SGX1_ENCLAVE_BYTES - SGX1_MEMORY_MAX_BYTES)
// Below this, no room is kept for compiling: better to page during a deploy than to starve the server for good.
#define ROOMY_EPC_BYTES GIB
#define COMPILE_MEMORY_MAX_BYTES (2 * GIB)

static void add(struct sgx_needs *needs, bool is_met, const char *what, const char *remedy) {
    ASSERT(needs->count < SGX_NEEDS_MAX);
    needs->items[needs->count++] = (struct sgx_need){.what = what, .remedy = remedy, .is_met = is_met};
    needs->missing_count += !is_met;
}

static void add_hardware(struct sgx_needs *needs, const struct sgx_machine *machine, const struct platform *platform) {
    add(needs, machine->has_sgx1, "a CPU with SGX turned on",
        "use an Intel CPU that has it, and enable it in the firmware and in any hypervisor");
    add(needs, machine->has_launch_control, "flexible launch control", "Linux and DCAP need a CPU that has it");
    add(needs, machine->has_instructions, "AVX, AES-NI and PCLMULQDQ",
        "have the firmware and any hypervisor show them");
    if (!platform_is_first_generation(platform)) {
        add(needs, machine->has_sgx2, "a CPU with SGX2", "or use --sgx-profile " SGX_PROFILE_1);
        add(needs, machine->linux_major >= EDMM_LINUX_MAJOR, "Linux 6.0 or later",
            "or use --sgx-profile " SGX_PROFILE_1);
    }
    add(needs, machine->may_use_enclave_device, "access to /dev/sgx_enclave",
        "it comes with Linux 5.11 or later, often for the group sgx");
    add(needs, machine->may_use_provision_device, "access to /dev/sgx_provision",
        "join the group sgx_prv, or run Intel's aesmd and set SGX_AESM_ADDR=1");
}

static void add_software(struct sgx_needs *needs, const struct sgx_machine *machine, const struct platform *platform) {
    add(needs, machine->has_gramine, GRAMINE_SGX " on PATH", "install Gramine 1.9");
    if (!platform->signed_path) {
        add(needs, machine->has_signing_tools, "gramine-manifest and gramine-sgx-sign on PATH",
            "install Gramine 1.9, or give --signed");
    }
    add(needs, machine->has_quote_library, QUOTE_LIBRARY_NAME, "install Intel's libsgx-dcap-ql");
    add(needs, machine->has_quote_provider, "libdcap_quoteprov.so.1",
        "install Intel's libsgx-dcap-default-qpl, and name a PCCS in /etc/sgx_default_qcnl.conf");
}

struct sgx_needs sgx_needs_of(const struct sgx_machine *machine, const struct platform *platform) {
    struct sgx_needs needs = {0};
    add_hardware(&needs, machine, platform);
    add_software(&needs, machine, platform);
    return needs;
}

const char *sgx_needs_profile(const struct sgx_machine *machine) {
    bool has_edmm = machine->has_sgx2 && machine->linux_major >= EDMM_LINUX_MAJOR;
    return machine->has_sgx1 && !has_edmm ? SGX_PROFILE_1 : SGX_PROFILE_2;
}

static uint64_t budget_within(uint64_t epc_bytes, uint64_t most_bytes) {
    uint64_t bytes = (epc_bytes - min_u64(epc_bytes, OVERHEAD_BYTES)) / MIB * MIB;
    return bytes < ABI_MEMORY_MIN_BYTES ? 0 : min_u64(bytes, most_bytes);
}

struct sgx_budget sgx_needs_budget(const struct sgx_machine *machine, const struct platform *platform) {
    uint64_t most_bytes = platform_is_first_generation(platform) ? SGX1_MEMORY_MAX_BYTES : ABI_MEMORY_MAX_BYTES;
    uint64_t epc_bytes = machine->epc_bytes;
    uint64_t compile_bytes =
        epc_bytes < ROOMY_EPC_BYTES ? 0 : budget_within(epc_bytes / 2, min_u64(most_bytes, COMPILE_MEMORY_MAX_BYTES));
    uint64_t left_bytes = epc_bytes - (compile_bytes ? compile_bytes + OVERHEAD_BYTES : 0);
    return (struct sgx_budget){budget_within(left_bytes, most_bytes), compile_bytes};
}
