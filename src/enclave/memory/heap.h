// The enclave's heap, on the arena. malloc.c makes it the process's malloc, so OpenSSL and json-c use it too.
// Memory comes zeroed and is wiped when freed. Small blocks share pages that the runtime pays for; a block above
// HEAP_SMALL_MAX_BYTES has its own pages, charged to the account of the task that asked (see task_scope).
#pragma once

#include "base/defs.h"

struct account;

#define HEAP_SMALL_MAX_BYTES (8 * KIB)

// What the runtime would pay for a block of this size. Whoever can make many for a tenant charges the tenant that.
static inline size_t heap_shared_bytes(size_t bytes) {
    return bytes <= HEAP_SMALL_MAX_BYTES ? bytes : 0;
}

// Alignments up to a page. NULL when the ledger refuses.
void *heap_alloc(size_t bytes, size_t alignment);
// For Rust's global allocator. It draws on the reserve, and ends the enclave if even that is empty.
void *heap_alloc_reserved(size_t bytes, size_t alignment);
// Whether the block now holds `bytes`, having grown where it lies if need be.
MUST_USE bool heap_extend(void *block, size_t bytes);
size_t heap_size_of(const void *block);
void heap_free(void *block);

// Sets who pays for large blocks, NULL meaning the runtime. Only the scheduler calls it.
void heap_set_account(struct account *account);
struct account *heap_account(void);

// Has the runtime pay until the end of the enclosing block, in which the task must not wait or take a step.
#define HEAP_RUNTIME_PAYS                                                                                              \
    DEFER(heap_resume_account) __attribute__((unused)) struct account *outer_payer_ = heap_suspend_account()
struct account *heap_suspend_account(void);
void heap_resume_account(struct account **account);
