// Pollables: what a guest can wait for. Each kind of event embeds a struct wasi_pollable in an object of its own.
#pragma once

#include "enclave/component/imports.h"

struct wasi_pollable {
    // When the event happens, on the clock of task_now_ns; NO_DEADLINE if that is not known yet. Then the call's
    // `events` must be nudged once it is.
    uint64_t (*ready_at_ns)(const struct wasi_pollable *pollable);
    void (*free)(struct wasi_pollable *pollable);
};

// Gives the guest an own<pollable>. It takes `pollable` even if it fails.
RESULT wasi_place_pollable(struct place place, struct wasi_pollable *pollable, struct err *err);
// Gives the guest a pollable that is ready from `ready_at_ns` on.
RESULT wasi_place_timer(struct place place, uint64_t ready_at_ns, struct err *err);
