// How often an app's functions have run since the server started, and at what cost. A call that is refused before its
// guest starts counts only as a refusal.
#pragma once

#include "base/tree.h"
#include "enclave/task/timer.h"

// Further functions, and those with longer names, count only in their app's total.
#define COUNTERS_FUNCTIONS_MAX 128
#define COUNTERS_NAME_MAX_BYTES 255

struct account;
struct component_export;

struct call_counters {
    uint64_t calls;
    uint64_t errors;  // traps, deadlines and arguments that do not fit; not a WIT `err`
    uint64_t fuel;
    uint64_t fuel_min;
    uint64_t fuel_max;
};

struct function_counters {
    struct tree_node by_name;
    struct call_counters counted;
    char name[];  // "name" or "interface/name"
};

#define LATENCY_BOUND_COUNT 16

// Each bucket's upper bound.
extern const uint32_t latency_bounds_us[LATENCY_BOUND_COUNT];

struct latencies {
    uint64_t counts[LATENCY_BOUND_COUNT + 1];  // each call is in one; the last has no bound
    uint64_t sum_ns;
};

// Zeroed memory has counted nothing.
struct app_counters {
    struct call_counters total;
    struct tree functions;
    struct latencies latencies;
    struct timer slice_end;  // set while the last call's latency is still to be added
    uint64_t last_queued_at_ns;
    uint64_t refusals;  // for want of room
};

struct ended_call {
    const struct component_export *function;
    uint64_t fuel;
    uint64_t queued_at_ns;
    bool has_failed;
};

// `payer` is charged for each function's entry, and must be the same each time. Neither waits.
void counters_add(struct app_counters *counters, struct account *payer, struct ended_call call);
void counters_free(struct app_counters *counters, struct account *payer);

// The first function whose name sorts after `name`, or NULL. It lasts as long as the counters.
const struct function_counters *counters_after(const struct app_counters *counters, struct slice name);
