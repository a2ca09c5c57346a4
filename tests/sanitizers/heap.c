// The enclave's heap under AddressSanitizer. Callers get a block of the sanitizer's, with its red zones, quarantine and
// leak check. Each has an unused twin on the real heap, so the ledger charges and refuses as it does in the product.
#include "heap.h"

#include "enclave/memory/heap.h"
#include "enclave/memory/sanitizer.h"

#include <string.h>

// The sanitizer's own allocator, whatever malloc.c has replaced. GCC has no header for it.
int __sanitizer_get_ownership(const volatile void *block);
size_t __sanitizer_get_allocated_size(const volatile void *block);
void *__interceptor_memalign(size_t alignment, size_t bytes);
void __interceptor_free(void *block);

__typeof__(heap_alloc) __real_heap_alloc, __wrap_heap_alloc, __real_heap_alloc_reserved, __wrap_heap_alloc_reserved;
__typeof__(heap_extend) __real_heap_extend, __wrap_heap_extend;
__typeof__(heap_free) __real_heap_free, __wrap_heap_free;
__typeof__(heap_size_of) __wrap_heap_size_of;

#define UNCHECKED __attribute__((no_sanitize_address))

// Just before the block, and poisoned.
struct header {
    void *twin;
    void *start;
    size_t bytes;
    size_t unused;  // keeps the size a power of two
};

// The sanitizer calls dlsym as it starts, and that allocates before any instrumented code can run.
static _Alignas(sizeof(struct header)) uint8_t early_blocks[256 * KIB];
static size_t early_bytes;
static bool has_started;

__attribute__((constructor(101))) static void note_start(void) {
    has_started = true;
}

UNCHECKED static void *alloc_early(size_t bytes) {
    struct header *header = (struct header *)(void *)(early_blocks + early_bytes);
    early_bytes += (bytes / sizeof *header + 2) * sizeof *header;
    ASSERT(early_bytes < sizeof early_blocks);
    header->bytes = bytes;
    return header + 1;
}

UNCHECKED static bool is_early(const void *block) {
    return (uintptr_t)block - (uintptr_t)early_blocks < sizeof early_blocks;
}

UNCHECKED static struct header header_of(const void *block) {
    const volatile struct header *header = (const struct header *)block - 1;
    return (struct header){header->twin, header->start, header->bytes};
}

// The sanitizer's strdup makes these, and so does malloc in a program that does not link malloc.c.
static bool is_foreign(const void *block) {
    return __sanitizer_get_ownership(block);
}

static void *pair_with(void *twin, size_t bytes, size_t alignment) {
    if (!twin) {
        return NULL;
    }
    sanitizer_follow_stack();
    size_t offset = max_u64(alignment, sizeof(struct header));
    // To the leak check, the address of an empty block would point past its end.
    uint8_t *start = __interceptor_memalign(max_u64(alignment, 16), offset + max_u64(bytes, 1));
    ASSERT(start);
    ((struct header *)(void *)(start + offset))[-1] = (struct header){twin, start, bytes};
    sanitizer_poison(start, offset);
    return memset(start + offset, 0, bytes);
}

UNCHECKED void *__wrap_heap_alloc(size_t bytes, size_t alignment) {
    return !has_started ? alloc_early(bytes) : pair_with(__real_heap_alloc(bytes, alignment), bytes, alignment);
}

void *__wrap_heap_alloc_reserved(size_t bytes, size_t alignment) {
    return pair_with(__real_heap_alloc_reserved(bytes, alignment), bytes, alignment);
}

size_t __wrap_heap_size_of(const void *block) {
    return is_foreign(block) ? __sanitizer_get_allocated_size(block) : header_of(block).bytes;
}

bool __wrap_heap_extend(void *block, size_t bytes) {
    return bytes <= __wrap_heap_size_of(block);
}

void *sanitized_heap_grow(void *block, size_t bytes) {
    if (!block || is_early(block) || is_foreign(block)) {
        return NULL;
    }
    struct header header = header_of(block);
    if (bytes <= header.bytes || !__real_heap_extend(header.twin, bytes)) {
        return NULL;
    }
    void *moved = memcpy(pair_with(header.twin, bytes, 1), block, header.bytes);
    __interceptor_free(header.start);
    return moved;
}

UNCHECKED void __wrap_heap_free(void *block) {
    if (!block || is_early(block)) {
        return;
    }
    if (is_foreign(block)) {
        __interceptor_free(block);
        return;
    }
    sanitizer_follow_stack();
    struct header header = header_of(block);
    __interceptor_free(header.start);
    __real_heap_free(header.twin);
}
