#include "enclave/memory/heap.h"

#include "abi/region.h"
#include "base/list.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"

#include <string.h>
#include <unistd.h>

#define GRAIN 16
#define CLASS_COUNT 32

// A run of pages cut into blocks of one size. This record is at its end, so blocks of a power of two are aligned to it.
struct slab {
    struct list_node node;  // in `partial` while it has a free block
    void *freed;            // each freed block holds the address of the next
    uint8_t *start;
    uint32_t block_bytes;
    uint32_t capacity;
    uint32_t carved;  // blocks that have ever been handed out
    uint32_t in_use;
};

static struct list partial[CLASS_COUNT];
static struct account *paying;

// Sizes go up by 16 bytes to 128, then in four steps for each doubling.
static size_t class_of(size_t bytes, size_t *block_bytes) {
    size_t last = bytes ? bytes - 1 : 0;
    size_t shift = last < 128 ? 4 : (size_t)(61 - __builtin_clzll(last));
    *block_bytes = ((last >> shift) + 1) << shift;
    return (last >> shift) + 4 * (shift - 4);
}

static struct slab *slab_in(void *run) {
    return (struct slab *)(void *)((uint8_t *)run + arena_size_of(run) - sizeof(struct slab));
}

static struct slab *slab_new(size_t block_bytes, bool is_reserved) {
    size_t bytes = max_u64(2 * ARENA_PAGE_BYTES, round_up(6 * block_bytes + sizeof(struct slab), ARENA_PAGE_BYTES));
    uint8_t *run = (is_reserved ? arena_alloc_reserved : arena_alloc_plain)(ledger_system(), bytes);
    if (!run) {
        return NULL;
    }
    arena_mark_slab(run);
    struct slab *slab = slab_in(run);
    slab->start = run;
    slab->block_bytes = (uint32_t)block_bytes;
    slab->capacity = (uint32_t)((size_t)((uint8_t *)slab - run) / block_bytes);
    return slab;
}

static void *alloc_small(size_t bytes, bool is_reserved) {
    size_t block_bytes = 0;
    struct list *slabs = &partial[class_of(bytes, &block_bytes)];
    struct slab *slab = LIST_HEAD_OF(slabs, struct slab, node);
    if (!slab) {
        slab = slab_new(block_bytes, is_reserved);
        if (!slab) {
            return NULL;
        }
        list_push(slabs, &slab->node);
    }
    void **block = slab->freed;
    if (block) {
        slab->freed = TAKE(*block);
    } else {
        block = (void **)(void *)(slab->start + slab->carved++ * block_bytes);
    }
    if (++slab->in_use == slab->capacity) {
        list_remove(&slab->node);
    }
    return block;
}

static void free_small(struct slab *slab, void *block) {
    ASSERT(slab->in_use && block != slab->freed);
    explicit_bzero(block, slab->block_bytes);
    *(void **)block = slab->freed;
    slab->freed = block;
    slab->in_use--;
    if (!slab->node.owner) {
        size_t block_bytes = 0;
        list_push(&partial[class_of(slab->block_bytes, &block_bytes)], &slab->node);
    } else if (!slab->in_use && slab->node.owner->count > 1) {
        // The last slab of a size stays, or one block coming and going would cost a slab each time.
        list_remove(&slab->node);
        arena_free(slab->start, SIZE_MAX);
    }
}

static void *alloc(size_t bytes, size_t alignment, bool is_reserved) {
    if (alignment > ARENA_PAGE_BYTES) {
        return NULL;
    }
    if (bytes <= HEAP_SMALL_MAX_BYTES) {
        while (alignment > GRAIN && alignment < bytes) {
            alignment *= 2;
        }
        return alloc_small(max_u64(bytes, alignment), is_reserved);
    }
    // What Wasmtime makes for one call may serve later ones. Tenants are charged estimates for it instead.
    struct account *account = is_reserved ? ledger_system() : heap_account();
    // No library asks for a larger block, so it is safe to shrink caches for one.
    if (is_reserved || bytes < ARENA_PLAIN_MAX_BYTES) {
        return (is_reserved ? arena_alloc_reserved : arena_alloc_plain)(account, bytes);
    }
    void *run = NULL;
    struct err err;
    return failed(arena_alloc(account, bytes, &run, &err)) ? NULL : run;
}

void *heap_alloc(size_t bytes, size_t alignment) {
    return alloc(bytes, alignment, false);
}

void *heap_alloc_reserved(size_t bytes, size_t alignment) {
    void *block = alloc(bytes, alignment, true);
    if (!block) {
        _exit(ABI_EXIT_OUT_OF_MEMORY);
    }
    return block;
}

size_t heap_size_of(const void *block) {
    void *run = arena_slab_of(block);
    return run ? slab_in(run)->block_bytes : arena_size_of(block);
}

bool heap_extend(void *block, size_t bytes) {
    return arena_slab_of(block) ? bytes <= heap_size_of(block) : arena_extend(block, bytes);
}

void heap_free(void *block) {
    if (!block) {
        return;
    }
    void *run = arena_slab_of(block);
    if (run) {
        free_small(slab_in(run), block);
    } else {
        arena_free(block, SIZE_MAX);
    }
}

void heap_set_account(struct account *account) {
    paying = account;
}

struct account *heap_account(void) {
    return paying ? paying : ledger_system();
}

struct account *heap_suspend_account(void) {
    return TAKE(paying);
}

void heap_resume_account(struct account **account) {
    paying = *account;
}
