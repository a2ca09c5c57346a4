#include "enclave/apps/idle.h"

#define WARM_FRACTION 16
// Small runs come from the bottom of the arena, as the heap's slabs do. If small code filled it, slabs would end up all
// over it, and evicting would never free a large run again.
#define SMALL_BYTES MIB
#define SMALL_FRACTION 2

static struct list queue;  // longest unused first
static size_t queued_bytes;
static size_t small_bytes;
static uint64_t evictions;

static size_t bytes_if_small(const struct idle *idle) {
    return idle->bytes < SMALL_BYTES ? idle->bytes : 0;
}

static void unload_now(struct idle *idle) {
    idle_end(idle);
    idle->unload(idle);
    evictions++;
}

static void limit_small_code(void) {
    LIST_EACH (idle, &queue, struct idle, node) {
        if (small_bytes <= arena_budget_bytes() / SMALL_FRACTION) {
            return;
        }
        if (bytes_if_small(idle)) {
            unload_now(idle);
        }
    }
}

void idle_begin(struct idle *idle, size_t bytes, void (*unload)(struct idle *)) {
    *idle = (struct idle){.bytes = bytes, .unload = unload};
    list_push(&queue, &idle->node);
    queued_bytes += bytes;
    small_bytes += bytes_if_small(idle);
    limit_small_code();
}

void idle_end(struct idle *idle) {
    if (idle->node.owner) {
        list_remove(&idle->node);
        queued_bytes -= idle->bytes;
        small_bytes -= bytes_if_small(idle);
    }
}

static bool evict(void) {
    struct idle *idle = LIST_HEAD_OF(&queue, struct idle, node);
    if (idle) {
        unload_now(idle);
    }
    return idle;
}

static bool evict_cold(void) {
    return queued_bytes > arena_budget_bytes() / WARM_FRACTION && evict();
}

struct arena_cache code_cold_cache = {.shrink = evict_cold};
struct arena_cache code_warm_cache = {.shrink = evict};

uint64_t idle_eviction_count(void) {
    return evictions;
}
