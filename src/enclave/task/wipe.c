#include "enclave/task/wipe.h"

#include "enclave/memory/arena.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#define EVICTION_COST_NS (50 * NS_PER_US)
#define WAIT_MIN_BYTES (2 * MIB)
#define WAIT_MAX_NS NS_PER_S
#define RETRY_NS (2 * NS_PER_MS)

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

static void evict(size_t bytes) {
    for (wipe_to_make_room(bytes); arena_shrink_towards(bytes); wipe_to_make_room(bytes)) {
        task_pause(EVICTION_COST_NS);
    }
}

void evict_to_make_room(size_t bytes) {
    uint64_t deadline_ns = min_u64(task_now_ns() + WAIT_MAX_NS, task_deadline_ns());
    struct err woken;
    do {
        evict(bytes);
    } while (bytes >= WAIT_MIN_BYTES && !arena_has_run(bytes) && task_now_ns() < deadline_ns &&
             task_wait(NULL, task_now_ns() + RETRY_NS, &woken).code == ERR_TIMEOUT);
}
