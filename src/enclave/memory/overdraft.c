#include "enclave/memory/overdraft.h"

#include "enclave/memory/heap.h"

static bool is_open;
static bool is_used;

void overdraft_open(void) {
    ASSERT(!is_open);
    is_open = true;
    is_used = false;
}

bool overdraft_close(void) {
    is_open = false;
    return !is_used;
}

void *overdraft_alloc(size_t bytes, size_t alignment) {
    is_used = true;
    return is_open ? heap_alloc_reserved(bytes, alignment) : NULL;
}
