// Makes our heap the malloc of the whole enclave process, as the glibc manual describes under "Replacing malloc".
#include "enclave/memory/arena.h"
#include "enclave/memory/heap.h"
#include "enclave/memory/overdraft.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

// glibc's own functions must find these too.
#define EXPORTED __attribute__((visibility("default"), used))

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    void *block = heap_alloc(size, alignment);
    block = block ? block : overdraft_alloc(size, alignment);
    if (!block) {
        errno = ENOMEM;
    }
    return block;
}

EXPORTED void *memalign(size_t alignment, size_t size) {
    return aligned_alloc(alignment, size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = heap_alloc(size, alignment);
    return *memptr ? 0 : ENOMEM;
}

EXPORTED void *malloc(size_t size) {
    return aligned_alloc(1, size);
}

EXPORTED void *calloc(size_t nmemb, size_t size) {
    size_t bytes = 0;
    return aligned_alloc(1, __builtin_mul_overflow(nmemb, size, &bytes) ? SIZE_MAX : bytes);
}

EXPORTED void free(void *ptr) {
    heap_free(ptr);
}

EXPORTED void *realloc(void *ptr, size_t size) {
    if (ptr && heap_extend(ptr, size)) {
        if (size >= ARENA_PLAIN_MAX_BYTES) {
            arena_restore_headroom();
        }
        return ptr;
    }
    void *moved = aligned_alloc(1, size);
    if (moved && ptr) {
        memcpy(moved, ptr, heap_size_of(ptr));
        heap_free(ptr);
    }
    return moved;
}

EXPORTED size_t malloc_usable_size(void *ptr) {
    return ptr ? heap_size_of(ptr) : 0;
}
