// One side's end of a call: the memory, allocator, string encoding and handles that its values are read or written
// with.
//
// Values that travel as core values are kept in `scratch`, laid out as in memory, so that there is one way to reach
// any value. An address is an offset in the guest's memory, or one in `scratch` with the bit SCRATCH set. An offset is
// checked once, when it comes from the guest, and stays good since memories never shrink.
#pragma once

#include "enclave/component/layout.h"
#include "enclave/component/running.h"

#define SCRATCH ((uint64_t)1 << 63)
// With its padding, each core value stands for at most 8 bytes.
#define SCRATCH_PARAMETERS SCRATCH
#define SCRATCH_RESULT (SCRATCH + FLAT_PARAMETERS_MAX * 8)

struct crossing {
    struct instance *instance;
    const struct canon_options *options;
    struct side *side;
    uint8_t *memory;
    size_t memory_size;
    size_t seen_memory_bytes;  // the sandbox's, when the two above were fetched
    uint8_t scratch[(FLAT_PARAMETERS_MAX + FLAT_RESULTS_MAX) * 8];
};

void crossing_init(struct crossing *crossing, struct instance *instance, const struct canon_options *options);

// Checks a pointer that came from the guest. `what` is for the message.
RESULT crossing_check(struct crossing *crossing, uint64_t pointer, uint64_t len, uint32_t alignment, const char *what,
                      struct err *err);
// The bytes at an address that has been checked. Running the guest can move them.
uint8_t *crossing_at(struct crossing *crossing, uint64_t address, uint64_t len);
// Little-endian integers of 1, 2, 4 or 8 bytes.
uint64_t crossing_load(struct crossing *crossing, uint64_t address, uint32_t size);
void crossing_store(struct crossing *crossing, uint64_t address, uint32_t size, uint64_t bits);

// Runs the guest's cabi_realloc on `*pointer`, which is 0 for a new block, and checks what it returns.
RESULT crossing_realloc(struct crossing *crossing, uint32_t *pointer, uint32_t old_size, uint32_t alignment,
                        uint64_t size, struct err *err);
