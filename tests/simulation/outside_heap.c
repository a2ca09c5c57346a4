#include "outside_heap.h"

#include <string.h>

// Sizes are powers of two, and a block is only ever used again for the same.
struct header {
    size_t order;
    struct header *next_free;
};

static _Alignas(16) uint8_t space[256 * MIB];
static size_t used_bytes;
static struct header *freed[64];

void *outside_alloc(size_t bytes) {
    size_t order = 64 - (size_t)__builtin_clzll(max_u64(bytes, 16) - 1);
    struct header *header = freed[order];
    if (header) {
        freed[order] = header->next_free;
        return memset(header + 1, 0, (size_t)1 << order);
    }
    header = (void *)(space + used_bytes);
    used_bytes += sizeof *header + ((size_t)1 << order);
    ASSERT(used_bytes <= sizeof space);
    header->order = order;
    return header + 1;
}

bool outside_holds(const void *block) {
    return (uintptr_t)block - (uintptr_t)space < sizeof space;
}

size_t outside_size_of(const void *block) {
    return (size_t)1 << ((const struct header *)block - 1)->order;
}

void outside_free(void *block) {
    struct header *header = (struct header *)block - 1;
    header->next_free = freed[header->order];
    freed[header->order] = header;
}
