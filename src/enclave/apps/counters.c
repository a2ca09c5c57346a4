#include "enclave/apps/counters.h"

#include "enclave/component/component.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

const uint32_t latency_bounds_us[LATENCY_BOUND_COUNT] = {
    250,    500,    1000,   2500,    5000,    10000,   25000,    50000,
    100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000, 60000000,
};

static void add_last_latency(struct timer *slice_end) {
    struct app_counters *counters = CONTAINER_OF(slice_end, struct app_counters, slice_end);
    struct latencies *latencies = &counters->latencies;
    uint64_t ns = task_now_ns() - counters->last_queued_at_ns;
    size_t bucket = 0;
    while (bucket < LATENCY_BOUND_COUNT && ns > latency_bounds_us[bucket] * NS_PER_US) {
        bucket++;
    }
    latencies->counts[bucket]++;
    latencies->sum_ns += ns;
}

// The clock stands still within a slice, and most calls fit in one. So a call's end is taken once that slice is over.
static void time_call(struct app_counters *counters, uint64_t queued_at_ns) {
    if (tree_holds(&counters->slice_end.node)) {
        add_last_latency(&counters->slice_end);
    }
    counters->last_queued_at_ns = queued_at_ns;
    counters->slice_end.fire = add_last_latency;
    timer_set(&counters->slice_end, 0);
}

static void count(struct call_counters *counters, uint64_t fuel, bool has_failed) {
    counters->fuel_min = counters->calls ? min_u64(counters->fuel_min, fuel) : fuel;
    counters->fuel_max = max_u64(counters->fuel_max, fuel);
    counters->fuel += fuel;
    counters->calls++;
    counters->errors += has_failed;
}

static size_t entry_bytes(struct slice name) {
    return sizeof(struct function_counters) + name.len + 1;
}

// NULL if there is no room for it.
static struct function_counters *entry_for(struct app_counters *counters, struct account *payer, struct slice name) {
    struct function_counters *entry =
        TREE_ENTRY_OF(tree_find_name(&counters->functions, name), struct function_counters, by_name);
    if (entry || counters->functions.count == COUNTERS_FUNCTIONS_MAX) {
        return entry;
    }
    entry = calloc(1, entry_bytes(name));
    if (entry) {
        account_force(payer, entry_bytes(name));
        entry->by_name.name = slice_new(memcpy(entry->name, name.data, name.len), name.len);
        tree_insert(&counters->functions, &entry->by_name);
    }
    return entry;
}

void counters_add(struct app_counters *counters, struct account *payer, struct ended_call call) {
    const struct component_export *function = call.function;
    time_call(counters, call.queued_at_ns);
    count(&counters->total, call.fuel, call.has_failed);
    size_t start = function->interface.len ? function->interface.len + 1 : 0;
    char name[COUNTERS_NAME_MAX_BYTES];
    if (start + function->name.len > sizeof name) {
        return;
    }
    if (start) {
        memcpy(name, function->interface.data, function->interface.len);
        name[start - 1] = '/';
    }
    memcpy(name + start, function->name.data, function->name.len);
    struct function_counters *entry = entry_for(counters, payer, slice_new(name, start + function->name.len));
    if (entry) {
        count(&entry->counted, call.fuel, call.has_failed);
    }
}

void counters_free(struct app_counters *counters, struct account *payer) {
    timer_cancel(&counters->slice_end);
    for (struct tree_node *node; (node = tree_first(&counters->functions));) {
        tree_remove(&counters->functions, node);
        account_refund(payer, entry_bytes(node->name));
        free(CONTAINER_OF(node, struct function_counters, by_name));
    }
}

const struct function_counters *counters_after(const struct app_counters *counters, struct slice name) {
    return TREE_ENTRY_OF(tree_after_name(&counters->functions, name), struct function_counters, by_name);
}
