// All that /metrics and /v1/activity report, and who may see which of it. Nothing here waits.
//
// What a tenant's apps are called, and whether their calls fail, is its own business. So the operator sees the server,
// each tenant as a whole, and only the operator's own apps. A tenant sees itself and its apps.
#pragma once

#include "enclave/apps/app.h"

#define READING_VALUES_MAX 24

struct measure {
    const char *key;     // in JSON. A time is in microseconds there, and its key says so.
    const char *metric;  // for Prometheus, after the level's prefix. A counter ends in _total.
    const char *help;
};

// Of the server, a tenant or an app, at one moment. Names have only characters that need no escaping anywhere.
struct reading {
    struct name tenant;
    struct name app;
    bool is_taken;
    uint64_t values[READING_VALUES_MAX];  // in the order of the level's measures
    uint32_t waiting[WAIT_CAUSE_COUNT];
    struct latencies latencies;
};

struct level {
    const char *key;
    const char *prefix;
    const struct measure *measures;
    size_t measure_count;
    bool has_latencies;
    // Replaces `reading`, which starts zeroed, with the next that `viewer` may see. False after the last.
    bool (*next)(const struct tenant *viewer, struct reading *reading);
};

extern const struct level readings_of_server;
extern const struct level readings_of_tenants;
extern const struct level readings_of_apps;

// For a tenant, in whole milliseconds: its guests' clocks are no finer, so that they cannot time their neighbours.
uint64_t readings_microseconds(const struct tenant *viewer, uint64_t ns);
const char *wait_cause_name(enum wait_cause cause);
