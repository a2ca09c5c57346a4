// Copies that grow with a tenant's input, done in steps. Each fails as task_step does.
// Other tasks run in between, so neither side may be memory that they can move or free.
#pragma once

#include "base/buf.h"

// What copying or wiping `len` bytes costs, for task_step.
static inline uint64_t sliced_copy_cost_ns(size_t len) {
    return 10 + len / 4;
}

RESULT sliced_copy(void *to, struct slice from, struct err *err);
// buf_reserve and buf_put for buffers that may be large. `what` is as for buf_finish.
RESULT sliced_reserve(struct buf *buf, size_t extra, const char *what, struct err *err);
RESULT sliced_append(struct buf *buf, struct slice bytes, const char *what, struct err *err);
