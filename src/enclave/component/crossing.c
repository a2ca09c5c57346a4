#include "enclave/component/crossing.h"

#include <inttypes.h>
#include <string.h>

void crossing_init(struct crossing *crossing, struct instance *instance, const struct canon_options *options) {
    *crossing = (struct crossing){instance, options, &instance->sides[options->side]};
}

static void refresh_memory(struct crossing *crossing) {
    struct sandbox *sandbox = &crossing->instance->sandbox;
    if (!crossing->memory || crossing->seen_memory_bytes != sandbox->memory_bytes) {
        const wasmtime_extern_t *memory = instance_item(crossing->instance, crossing->options->memory);
        crossing->memory = sandbox_get_memory(sandbox, memory, &crossing->memory_size);
        crossing->seen_memory_bytes = sandbox->memory_bytes;
    }
}

static bool fits(uint64_t offset, uint64_t len, uint64_t size) {
    return offset <= size && len <= size - offset;
}

result crossing_check(struct crossing *crossing, uint64_t pointer, uint64_t len, uint32_t alignment, const char *what,
                      struct err *err) {
    refresh_memory(crossing);
    REQUIRE(pointer % alignment == 0, err, ERR_TRAP, "the guest gave an unaligned pointer for %s", what);
    REQUIRE(fits(pointer, len, crossing->memory_size), err, ERR_TRAP,
            "the guest gave a pointer for %s that is out of bounds of its memory", what);
    return OK;
}

uint8_t *crossing_at(struct crossing *crossing, uint64_t address, uint64_t len) {
    if (address & SCRATCH) {
        ASSERT(fits(address - SCRATCH, len, sizeof crossing->scratch));
        return crossing->scratch + (address - SCRATCH);
    }
    refresh_memory(crossing);
    ASSERT(fits(address, len, crossing->memory_size));
    return crossing->memory + address;
}

// A copy of a known size compiles to one move.
static void copy_scalar(void *to, const void *from, uint32_t size) {
    switch (size) {
    case 1:
        memcpy(to, from, 1);
        break;
    case 2:
        memcpy(to, from, 2);
        break;
    case 4:
        memcpy(to, from, 4);
        break;
    default:
        ASSERT(size == 8);
        memcpy(to, from, 8);
    }
}

uint64_t crossing_load(struct crossing *crossing, uint64_t address, uint32_t size) {
    uint64_t bits = 0;
    copy_scalar(&bits, crossing_at(crossing, address, size), size);
    return bits;
}

void crossing_store(struct crossing *crossing, uint64_t address, uint32_t size, uint64_t bits) {
    copy_scalar(crossing_at(crossing, address, size), &bits, size);
}

result crossing_realloc(struct crossing *crossing, uint32_t *pointer, uint32_t old_size, uint32_t alignment,
                        uint64_t size, struct err *err) {
    static const struct core_signature signature = {.parameter_count = 4, .result_count = 1};
    REQUIRE(size <= UINT32_MAX, err, ERR_TRAP, "a value of %" PRIu64 " bytes cannot fit in the guest's memory", size);
    uint64_t values[] = {*pointer, old_size, alignment, size};
    TRY(instance_run_confined(crossing->instance, crossing->side, crossing->options->realloc, &signature, values, err));
    TRY(crossing_check(crossing, values[0], size, alignment, "a block from cabi_realloc", err));
    *pointer = (uint32_t)values[0];
    return OK;
}
