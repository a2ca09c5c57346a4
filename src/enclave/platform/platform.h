// All that the enclave needs from what it runs on: `sim`, a plain process that locks itself down, or Gramine without
// or with SGX. Only the last protects anything from the machine's owner.
#pragma once

#include "abi/region.h"
#include "abi/sgx.h"
#include "base/err.h"
#include "base/slice.h"

#define PLATFORM_ATTESTATION_FOLDER "/dev/attestation"
#define PLATFORM_CPU_KEY_BYTES 16

// Finds out where it runs from Gramine's attestation folder. In SGX that folder is enclave code, so no host can pass
// SGX off as something else; and what it passes off as SGX gets no quote. Call it first. The path must last.
RESULT platform_init(const char *attestation_folder, struct err *err);

// "sim", "gramine-direct" or "sgx".
const char *platform_name(void);
bool platform_is_sgx(void);
// SGX_PROFILE_1 or SGX_PROFILE_2, or on `sim` perhaps "".
const char *platform_profile(void);
// False in the first-generation profile, where mprotect does nothing and a fault never reaches the enclave.
bool platform_has_page_faults(void);
// mprotect, within the arena.
MUST_USE bool platform_protect(void *pages, size_t len, int protection);

// Maps the memory that is shared with the host. Only edge/ calls this.
RESULT platform_map_region(struct abi_region **out, struct err *err);

// The key that the CPU gives to this image alone. Only on SGX.
RESULT platform_cpu_key(uint8_t out[PLATFORM_CPU_KEY_BYTES], struct err *err);

// A local report that holds `data`, for the enclave that `target` names. Never waits, and never leaves the enclave.
// Without SGX there is no target, and the report is zero but for the data.
RESULT platform_report(struct slice target, const uint8_t data[SGX_REPORT_DATA_BYTES], uint8_t out[SGX_REPORT_BYTES],
                       struct err *err);

// On `sim`, any later system call but the few that the loop needs ends the process: no sockets, files, threads or
// maps. Gramine has no seccomp; there the manifest hides the host's files.
RESULT platform_lock_down(struct err *err);

// Both come from the host, and can leave the enclave.
uint64_t platform_monotonic_ns(void);
uint64_t platform_wall_ns(void);
