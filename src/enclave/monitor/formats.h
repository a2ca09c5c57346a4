// Readings as text. Both writers take steps, and hand their output over as they go, so that it is never held whole.
#pragma once

#include "enclave/tenants/tenant.h"

struct monitor_output {
    struct buf *text;
    // Called after each few lines, with what they cost. It may empty `text`, and wait.
    result (*step)(void *context, uint64_t cost_ns, struct err *err);
    void *context;
};

// The caller holds `viewer`.
RESULT monitor_write_prometheus(const struct tenant *viewer, const struct monitor_output *output, struct err *err);
RESULT monitor_write_json(const struct tenant *viewer, const struct monitor_output *output, struct err *err);
