// Outside the enclave too, our blocks hold tokens, secrets and documents. The linker sends our own calls of free and
// realloc here, so each block is wiped. The allocator stays the process's, which in libcloister is not ours to replace.
#include "base/defs.h"

#include <malloc.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names
void __real_free(void *block);
void __wrap_free(void *block);
void *__wrap_realloc(void *block, size_t bytes);

void __wrap_free(void *block) {
    if (block) {
        explicit_bzero(block, malloc_usable_size(block));
        __real_free(block);
    }
}

void *__wrap_realloc(void *block, size_t bytes) {
    void *moved = malloc(bytes);
    if (moved && block) {
        memcpy(moved, block, min_u64(bytes, malloc_usable_size(block)));
        __wrap_free(block);
    }
    return moved;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
