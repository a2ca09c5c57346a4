// How an enclave is launched, and the memory that it shares with its host.
//
// The host leaves a memfd holding one zeroed `struct abi_region` on descriptor ABI_REGION_FD. The enclave's standard
// input and output are the doorbell: pipes or a socket pair, made non-blocking by the host, whose bytes mean nothing.
// End of file on standard input tells the enclave to exit. The environment holds only ABI_MEMORY_VARIABLE,
// and the profile of abi/sgx.h.
#pragma once

#include "base/defs.h"

#include <stdatomic.h>

#define ABI_REGION_FD 10

// The enclave's memory budget in bytes, in decimal. It is needed before the first allocation, so no message can bring
// it.
#define ABI_MEMORY_VARIABLE "CLOISTER_ENCLAVE_MEMORY"
#define ABI_MEMORY_MIN_BYTES (16 * MIB)
#define ABI_MEMORY_MAX_BYTES (64 * GIB)

// The exit status of an enclave that could not go on for lack of memory.
#define ABI_EXIT_OUT_OF_MEMORY 3

#define ABI_RING_WORDS (MIB / 8)
#define ABI_SLOT_COUNT 64
// A sealed chunk of 64 KiB with its tag, rounded up to a cache line.
#define ABI_SLOT_BYTES (64 * KIB + 64)

// A word that one side writes, alone on its cache line.
struct abi_word {
    _Alignas(64) _Atomic uint64_t value;
};

enum abi_sleep {
    ABI_AWAKE,
    ABI_SLEEPS,           // ring when there is a message
    ABI_SLEEPS_FOR_ROOM,  // ring also when messages have been taken
    ABI_NAPS,             // ring when there is a message, and also before you sleep
};

// What one side sends, and what it says about itself. Counts are in words and never wrap.
struct abi_side {
    struct abi_word sent;   // written to `ring`
    struct abi_word taken;  // read from the other side's ring
    struct abi_word sleep;  // enum abi_sleep. Whoever rings sets it back to ABI_AWAKE.
    uint64_t ring[ABI_RING_WORDS];
};

struct abi_region {
    struct abi_side host;
    struct abi_side enclave;
    uint64_t slots[ABI_SLOT_COUNT][ABI_SLOT_BYTES / 8];
};
