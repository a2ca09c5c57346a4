#include "enclave/task/wipe.h"

#include "enclave/memory/arena.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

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
