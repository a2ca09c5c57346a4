#include "host/sgx_needs.h"

#include "abi/sgx.h"
#include "host/gramine.h"
#include "host/program.h"
#include "host/quote_library.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LEAF_FEATURES 7
#define LEAF_SGX 0x12
#define EDMM_LINUX_MAJOR 6

struct registers {
    unsigned eax, ebx, ecx, edx;
};

static struct registers ask_cpu(unsigned leaf) {
    struct registers answer = {0};
    __get_cpuid_count(leaf, 0, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
    return answer;
}

static bool has_bit(unsigned word, unsigned number) {
    return (word >> number) & 1U;
}

static bool has_linux(unsigned long major) {
    struct utsname system;
    return uname(&system) == 0 && strtoul(system.release, NULL, 10) >= major;
}

static bool has_program(const char *name) {
    return program_find(name, &(struct path){0});
}

static bool has_library(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL) != NULL;
}

static void add(struct sgx_needs *needs, bool is_met, const char *what, const char *remedy) {
    ASSERT(needs->count < SGX_NEEDS_MAX);
    needs->items[needs->count++] = (struct sgx_need){.what = what, .remedy = remedy, .is_met = is_met};
    needs->missing_count += !is_met;
}

static void survey_machine(struct sgx_needs *needs, const struct platform *platform) {
    struct registers features = ask_cpu(LEAF_FEATURES);
    unsigned generations = has_bit(features.ebx, 2) ? ask_cpu(LEAF_SGX).eax : 0;
    add(needs, has_bit(generations, 0), "a CPU with SGX turned on",
        "use an Intel CPU that has it, and enable it in the firmware and in any hypervisor");
    add(needs, has_bit(features.ecx, 30), "flexible launch control", "Linux and DCAP need a CPU that has it");
    if (!platform_is_first_generation(platform)) {
        add(needs, has_bit(generations, 1), "a CPU with SGX2", "or use --sgx-profile " SGX_PROFILE_1);
        add(needs, has_linux(EDMM_LINUX_MAJOR), "Linux 6.0 or later", "or use --sgx-profile " SGX_PROFILE_1);
    }
    add(needs, access("/dev/sgx_enclave", R_OK | W_OK) == 0, "access to /dev/sgx_enclave",
        "it comes with Linux 5.11 or later, often for the group sgx");
    // With this variable, Intel's library leaves quoting to the AESM daemon.
    add(needs, getenv("SGX_AESM_ADDR") || access("/dev/sgx_provision", R_OK | W_OK) == 0,
        "access to /dev/sgx_provision", "join the group sgx_prv, or run Intel's aesmd and set SGX_AESM_ADDR=1");
}

static void survey_software(struct sgx_needs *needs, const struct platform *platform) {
    add(needs, has_program(GRAMINE_SGX), GRAMINE_SGX " on PATH", "install Gramine 1.9");
    if (!platform->signed_path) {
        add(needs, has_program("gramine-manifest") && has_program("gramine-sgx-sign"),
            "gramine-manifest and gramine-sgx-sign on PATH", "install Gramine 1.9, or give --signed");
    }
    add(needs, has_library(QUOTE_LIBRARY_NAME), QUOTE_LIBRARY_NAME, "install Intel's libsgx-dcap-ql");
    add(needs, has_library("libdcap_quoteprov.so.1") || has_library("libdcap_quoteprov.so"), "libdcap_quoteprov.so.1",
        "install Intel's libsgx-dcap-default-qpl, and name a PCCS in /etc/sgx_default_qcnl.conf");
}

struct sgx_needs sgx_needs_survey(const struct platform *platform) {
    struct sgx_needs needs = {0};
    survey_machine(&needs, platform);
    survey_software(&needs, platform);
    return needs;
}
