#include "enclave/memory/stack.h"

#include "base/list.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/memory/sanitizer.h"
#include "enclave/platform/platform.h"

#include <string.h>
#include <sys/mman.h>

#define POOL_MAX 64
#define POOL_MAX_BYTES (8 * MIB)
#define CANARY 0xC1015732C1015732U
#define GUARD_WORDS (ARENA_PAGE_BYTES / sizeof(uint64_t))

// At the base of each stack.
struct foot {
    uint64_t canary;
    struct list_node in_stale;
    const uint64_t *stale_end;
    uint64_t upper_canary;
};

static struct list stale;

// The most recently freed is last, and likeliest to be in the CPU's cache.
static struct stack pool[POOL_MAX];
static size_t pool_count;
static size_t pool_bytes;

size_t stack_cost_bytes(size_t size) {
    return size + ARENA_PAGE_BYTES;
}

static void *run_of(struct stack stack) {
    return stack.base - ARENA_PAGE_BYTES;
}

static struct foot *foot_of(struct stack stack) {
    return (struct foot *)(void *)stack.base;
}

// Where no page can fault, the guard is all canaries: an overflow may step over one word, and lands in no neighbour
// before it has crossed the whole page.
static bool guard_set(uint64_t *guard) {
    if (platform_has_page_faults()) {
        return platform_protect(guard, ARENA_PAGE_BYTES, PROT_NONE);
    }
    for (size_t i = 0; i < GUARD_WORDS; i++) {
        guard[i] = CANARY;
    }
    return true;
}

static bool guard_is_whole(const uint64_t *guard) {
    uint64_t difference = 0;
    for (size_t i = 0; i < GUARD_WORDS; i++) {
        difference |= guard[i] ^ CANARY;
    }
    return !difference;
}

static struct stack pool_take(size_t index) {
    struct stack stack = pool[index];
    stack_mark_live(stack);
    pool_count--;
    pool_bytes -= stack.size;
    memmove(&pool[index], &pool[index + 1], (pool_count - index) * sizeof pool[0]);
    return stack;
}

static bool pool_shrink(void) {
    if (!pool_count) {
        return false;
    }
    void *run = run_of(pool_take(0));
    ASSERT(platform_protect(run, ARENA_PAGE_BYTES, PROT_READ | PROT_WRITE));
    arena_free(run, SIZE_MAX);
    return true;
}

struct arena_cache stack_pool_cache = {.shrink = pool_shrink};

result stack_new(struct account *account, size_t size, struct stack *out, struct err *err) {
    for (size_t i = pool_count; i-- > 0;) {
        if (pool[i].size == size) {
            TRY(account_check(account, stack_cost_bytes(size), err));
            *out = pool_take(i);
            arena_transfer(run_of(*out), account);
            sanitizer_unpoison(out->base, size);
            return OK;
        }
    }
    void *run = NULL;
    TRY(arena_alloc(account, stack_cost_bytes(size), &run, err));
    if (!guard_set(run)) {
        arena_free(run, 0);
        return FAIL(err, ERR_MEMORY, "the kernel allows no more guard pages (vm.max_map_count)");
    }
    *out = (struct stack){(uint8_t *)run + ARENA_PAGE_BYTES, size};
    *foot_of(*out) = (struct foot){.canary = CANARY, .upper_canary = CANARY};
    return OK;
}

void stack_transfer(struct stack stack, struct account *account) {
    arena_transfer(run_of(stack), account);
}

void stack_check(struct stack stack) {
    ASSERT(foot_of(stack)->canary == CANARY && foot_of(stack)->upper_canary == CANARY);
    ASSERT(platform_has_page_faults() || guard_is_whole(run_of(stack)));
}

void stack_free(struct stack *stack) {
    if (!stack->base) {
        return;
    }
    stack_check(*stack);
    while (pool_count == POOL_MAX || (pool_count && pool_bytes + stack->size > POOL_MAX_BYTES)) {
        pool_shrink();
    }
    arena_transfer(run_of(*stack), ledger_system());
    stack_mark_stale(*stack, stack->base + stack->size);
    sanitizer_expose(stack->base, sizeof(struct foot), stack->size);
    pool[pool_count++] = *stack;
    pool_bytes += stack->size;
    *stack = (struct stack){0};
}

void stack_mark_stale(struct stack stack, const void *lowest_live) {
    struct foot *foot = foot_of(stack);
    foot->stale_end = lowest_live;
    if (!foot->in_stale.owner) {
        list_push(&stale, &foot->in_stale);
    }
}

void stack_mark_live(struct stack stack) {
    list_remove(&foot_of(stack)->in_stale);
}

bool stack_has_stale(void) {
    return stale.first;
}

__attribute__((no_sanitize_address)) void stack_wipe_one(void) {
    struct foot *foot = LIST_HEAD_OF(&stale, struct foot, in_stale);
    ASSERT(foot);
    list_remove(&foot->in_stale);
    // Writing to the part that was never used would make it resident.
    uint64_t *deepest = (uint64_t *)(foot + 1);
    while (deepest < foot->stale_end && !*deepest) {
        deepest++;
    }
    explicit_bzero(deepest, (size_t)(foot->stale_end - deepest) * sizeof *deepest);
}
