#include "enclave/task/wipe.h"

#include "enclave/memory/arena.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#define EVICTION_COST_NS (50 * NS_PER_US)

void wipe_freed_memory(void) {
    TASK_ACTIVITY(ACTIVITY_WIPE);
    for (size_t wiped = arena_wipe_own_step(); wiped; wiped = arena_wipe_own_step()) {
        task_pause(sliced_copy_cost_ns(wiped));
    }
}

void wipe_to_make_room(size_t bytes) {
    TASK_ACTIVITY(ACTIVITY_WIPE);
    for (size_t wiped = arena_wipe_step_towards(bytes); wiped; wiped = arena_wipe_step_towards(bytes)) {
        task_pause(sliced_copy_cost_ns(wiped));
    }
}

void evict_to_make_room(size_t bytes) {
    for (wipe_to_make_room(bytes); arena_shrink_towards(bytes); wipe_to_make_room(bytes)) {
        task_pause(EVICTION_COST_NS);
    }
}
