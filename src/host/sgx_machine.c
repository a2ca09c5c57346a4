#include "host/sgx_machine.h"

#include "host/gramine.h"
#include "host/program.h"
#include "host/quote_library.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LEAF_BASIC 1
#define LEAF_FEATURES 7
#define LEAF_SGX 0x12
#define FIRST_SECTION_SUBLEAF 2
#define SECTIONS_MAX 64
#define SECTION_IS_EPC 1

static struct cpu_answer ask_cpu(unsigned leaf, unsigned subleaf) {
    struct cpu_answer answer = {0};
    __get_cpuid_count(leaf, subleaf, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
    return answer;
}

// Each subleaf describes one section, with bits 12 to 31 of its size in ECX and bits 32 to 51 in EDX.
static uint64_t count_epc(struct cpu_answer (*ask)(unsigned, unsigned)) {
    uint64_t bytes = 0;
    for (unsigned i = 0; i < SECTIONS_MAX; i++) {
        struct cpu_answer section = ask(LEAF_SGX, FIRST_SECTION_SUBLEAF + i);
        if ((section.eax & 0xF) != SECTION_IS_EPC) {
            break;
        }
        bytes += (section.ecx & 0xFFFFF000) | (uint64_t)(section.edx & 0xFFFFF) << 32;
    }
    return bytes;
}

struct sgx_machine sgx_machine_of_cpu(struct cpu_answer (*ask)(unsigned, unsigned)) {
    const unsigned instructions = bit_AVX | bit_AES | bit_PCLMUL;
    struct cpu_answer features = ask(LEAF_FEATURES, 0);
    unsigned generations = features.ebx & bit_SGX ? ask(LEAF_SGX, 0).eax : 0;
    return (struct sgx_machine){
        .has_sgx1 = generations & 1U,
        .has_sgx2 = generations & 2U,
        .has_launch_control = features.ecx & 1U << 30,
        .has_instructions = (ask(LEAF_BASIC, 0).ecx & instructions) == instructions,
        .epc_bytes = generations & 1U ? count_epc(ask) : 0,
    };
}

static bool has_program(const char *name) {
    return program_find(name, &(struct path){0});
}

static bool has_library(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL) != NULL;
}

struct sgx_machine sgx_machine_survey(void) {
    struct sgx_machine machine = sgx_machine_of_cpu(ask_cpu);
    struct utsname system;
    machine.linux_major = uname(&system) == 0 ? strtoul(system.release, NULL, 10) : 0;
    machine.may_use_enclave_device = access("/dev/sgx_enclave", R_OK | W_OK) == 0;
    // With this variable, Intel's library leaves quoting to the AESM daemon.
    machine.may_use_provision_device = getenv("SGX_AESM_ADDR") || access("/dev/sgx_provision", R_OK | W_OK) == 0;
    machine.has_gramine = has_program(GRAMINE_SGX);
    machine.has_signing_tools = has_program("gramine-manifest") && has_program("gramine-sgx-sign");
    machine.has_quote_library = has_library(QUOTE_LIBRARY_NAME);
    machine.has_quote_provider = has_library("libdcap_quoteprov.so.1") || has_library("libdcap_quoteprov.so");
    return machine;
}
