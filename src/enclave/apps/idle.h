// Loaded code that no call is using: core modules, and the plans that join them. The longest unused goes first.
#pragma once

#include "base/list.h"
#include "enclave/memory/arena.h"

// Zeroed memory is not idle. It may not be moved.
struct idle {
    struct list_node node;
    size_t bytes;
    void (*unload)(struct idle *idle);
};

// `unload` is called, after idle_end, when the room is needed. This may unload other idle code.
void idle_begin(struct idle *idle, size_t bytes, void (*unload)(struct idle *));
// Does nothing if it is not idle.
void idle_end(struct idle *idle);

// For arena_add_cache. The first leaves what was used last, up to a sixteenth of the budget.
extern struct arena_cache code_cold_cache;
extern struct arena_cache code_warm_cache;

uint64_t idle_eviction_count(void);
