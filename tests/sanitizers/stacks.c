// Tells AddressSanitizer which stack the enclave is on. Wasmtime switches without a word, so this finds out on arrival.
// Without it reports lack their traces, and the leak check overlooks whatever a task or a fiber allocated.
#include "enclave/memory/arena.h"
#include "enclave/memory/sanitizer.h"

#include <wasmtime.h>

__typeof__(wasmtime_call_future_poll) __real_wasmtime_call_future_poll, __wrap_wasmtime_call_future_poll;
__typeof__(wasmtime_call_future_delete) __real_wasmtime_call_future_delete, __wrap_wasmtime_call_future_delete;

struct bounds {
    const void *base;
    size_t size;
};

// `current` is empty on the thread's own stack.
static _Thread_local struct bounds current, own;

__attribute__((no_sanitize_address)) void sanitizer_follow_stack(void) {
    const void *here = __builtin_frame_address(0);
    if ((uintptr_t)here - (uintptr_t)current.base < current.size) {
        return;
    }
    const uint8_t *run = arena_run_around(here);
    if (!run && !current.size) {
        return;
    }
    struct bounds next = run ? (struct bounds){run + ARENA_PAGE_BYTES, arena_size_of(run) - ARENA_PAGE_BYTES} : own;
    // All stacks share one store of the frames that are checked for use after return, so the leak check sees them all.
    void *frames = NULL;
    struct bounds left = {0};
    __sanitizer_start_switch_fiber(&frames, next.base, next.size);
    __sanitizer_finish_switch_fiber(frames, &left.base, &left.size);
    own = current.size ? own : left;
    current = run ? next : (struct bounds){0};
}

bool __wrap_wasmtime_call_future_poll(wasmtime_call_future_t *future) {
    bool is_finished = __real_wasmtime_call_future_poll(future);
    sanitizer_follow_stack();
    return is_finished;
}

void __wrap_wasmtime_call_future_delete(wasmtime_call_future_t *future) {
    __real_wasmtime_call_future_delete(future);
    sanitizer_follow_stack();
}
