#include "enclave/apps/idle.h"

#define WARM_FRACTION 16

static struct list queue;  // longest unused first
static size_t queued_bytes;
static uint64_t evictions;

void idle_begin(struct idle *idle, size_t bytes, void (*unload)(struct idle *)) {
    *idle = (struct idle){.bytes = bytes, .unload = unload};
    list_push(&queue, &idle->node);
    queued_bytes += bytes;
}

void idle_end(struct idle *idle) {
    if (idle->node.owner) {
        list_remove(&idle->node);
        queued_bytes -= idle->bytes;
    }
}

static bool evict(void) {
    struct idle *idle = LIST_HEAD_OF(&queue, struct idle, node);
    if (!idle) {
        return false;
    }
    idle_end(idle);
    idle->unload(idle);
    evictions++;
    return true;
}

static bool evict_cold(void) {
    return queued_bytes > arena_budget_bytes() / WARM_FRACTION && evict();
}

struct arena_cache code_cold_cache = {.shrink = evict_cold};
struct arena_cache code_warm_cache = {.shrink = evict};

uint64_t idle_eviction_count(void) {
    return evictions;
}
