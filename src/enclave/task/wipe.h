// Runs the arena's queue of large freed runs, in steps, on the current task's time.
#pragma once

#include "base/defs.h"

// Wipes what this task has freed, and nobody else's. Call it after freeing something large, so that whoever used the
// memory pays for wiping it. Whatever nobody wipes, the loop does, a slice at a time.
void wipe_freed_memory(void);
// Wipes anybody's runs until one of `bytes` is free or none is queued. Call it just before a large allocation.
void wipe_to_make_room(size_t bytes);
// The same, and then shrinks caches too, for an allocation that has been paid for. Left to arena_alloc, evicting and
// wiping an interpreter would be one step. Memory that is in use may lie so that no run of a snapshot's size is left:
// then it waits up to a second for other calls to end. The allocation reports any failure.
void evict_to_make_room(size_t bytes);
