// All that the enclave needs from what it runs on. The one platform so far is `sim`: a plain process that locks itself
// down, and protects nothing from the machine's owner.
#pragma once

#include "abi/region.h"
#include "base/err.h"
#include "base/slice.h"

#define PLATFORM_KEY_BYTES 32

// "sim", "gramine-direct" or "sgx".
const char *platform_name(void);

// Maps the memory that is shared with the host. Only edge/ calls this.
RESULT platform_map_region(struct abi_region **out, struct err *err);

// The key that only this image on this machine can derive. In simulation, that is whatever the host says it is.
RESULT platform_sealing_key(struct slice simulated_key, uint8_t out[PLATFORM_KEY_BYTES], struct err *err);

// From here on, any system call but the few that the loop needs ends the process: no sockets, files, threads or maps.
RESULT platform_lock_down(struct err *err);

// Both come from the host, and can leave the enclave.
uint64_t platform_monotonic_ns(void);
uint64_t platform_wall_ns(void);
