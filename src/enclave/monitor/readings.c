#include "enclave/monitor/readings.h"

#include "enclave/apps/idle.h"
#include "enclave/calls/call.h"
#include "enclave/clock/clock.h"
#include "enclave/net/socket.h"
#include "enclave/platform/tally.h"
#include "enclave/task/scheduler.h"

// One list for each level, so that no value can get another's name.
// clang-format off
#define OF_SERVER(X) \
    X("uptime_microseconds", "uptime_seconds", \
      "Time since this enclave started.", (task_now_ns() - tally.started_ns) / NS_PER_US) \
    X("cpu_microseconds", "cpu_seconds_total", \
      "Time that the enclave's one thread was busy.", scheduler_busy_ns() / NS_PER_US) \
    X("longest_stall_microseconds", "longest_stall_seconds", \
      "The longest that anything has held that thread.", scheduler_longest_stall().ns / NS_PER_US) \
    X("memory_budget_bytes", "memory_budget_bytes", "The budget, --memory.", arena_usage().budget_bytes) \
    X("memory_used_bytes", "memory_used_bytes", "All memory in the ledger.", arena_usage().used_bytes) \
    X("memory_peak_bytes", "memory_peak_bytes", "The most that the ledger has held.", arena_usage().peak_bytes) \
    X("memory_runtime_bytes", "memory_runtime_bytes", \
      "The runtime's part of it, with the caches.", ledger_system()->used) \
    X("memory_tenants_bytes", "memory_tenants_bytes", "The tenants' part of it.", ledger_tenants()->used) \
    X("calls", "calls_total", "Calls that have started.", call_counts().total) \
    X("calls_running", "calls_running", "Calls that have been admitted and have not ended.", call_counts().running) \
    X("calls_queued", "calls_queued", "Requests that wait for room.", gates_waiting_count()) \
    X("requests", "requests_total", "HTTP requests.", tally.requests) \
    X("requests_refused", "requests_refused_total", "Requests that were answered with 503.", tally.refusals) \
    X("connections", "connections_total", "Clients' connections that were accepted.", tally.connections) \
    X("inbound_connections", "inbound_connections", "Clients' connections that are open.", sockets_count(false)) \
    X("outbound_connections", "outbound_connections", "Outbound connections that are open.", sockets_count(true)) \
    X("compiles", "compiles_total", "Components that were compiled.", compile_count()) \
    X("code_evictions", "code_evictions_total", \
      "Modules and plans that were dropped to make room.", idle_eviction_count()) \
    X("clock_stopped", "clock_stopped", \
      "1 while the time servers have been silent for too long.", failed(clock_check(&(struct err){0})))

#define OF_TENANT(X) \
    X("cpu_microseconds", "cpu_seconds_total", \
      "Time on the enclave's thread.", readings_microseconds(viewer, tenant->share.used_ns)) \
    X("memory_used_bytes", "memory_used_bytes", \
      "All memory that it holds.", tenant->account.used + tenant->account.shared) \
    X("disk_used_bytes", "disk_used_bytes", \
      "All that it stores.", tenant->store ? store_used_bytes(tenant->store) : 0) \
    X("calls", "calls_total", "Calls of its apps that have started.", tenant->calls) \
    X("calls_running", "calls_running", "Calls that have been admitted and have not ended.", tenant->running_calls) \
    X("locked", "locked", "1 while its state is locked or damaged.", tenant->closure != NULL) \
    X("suspended", "suspended", "1 while it is suspended.", tenant->terms.is_suspended)

#define OF_APP(X) \
    X("cpu_microseconds", "cpu_seconds_total", \
      "Time on the enclave's thread.", readings_microseconds(viewer, app->share.used_ns)) \
    X("fuel", "fuel_total", "Fuel that its calls have used.", app->counters.total.fuel) \
    X("memory_used_bytes", "memory_used_bytes", "Memory that its calls and connections hold.", app->account.used) \
    X("memory_peak_bytes", "memory_peak_bytes", "The most that they have held.", app->account.peak) \
    X("calls", "calls_total", "Calls that have run.", app->counters.total.calls) \
    X("errors", "errors_total", \
      "Those of them that failed, as by a trap or a deadline.", app->counters.total.errors) \
    X("calls_refused", "calls_refused_total", "Calls that found no room, and did not run.", app->counters.refusals) \
    X("calls_running", "calls_running", "Calls that have been admitted and have not ended.", app->running_calls) \
    X("egress_requests", "egress_requests_total", \
      "Outbound requests.", app->usage.https_plain_calls + app->usage.https_ratls_calls) \
    X("egress_bytes", "egress_bytes_total", \
      "Bytes of their bodies, in both directions.", app->usage.https_plain_bytes + app->usage.https_ratls_bytes)
// clang-format on

#define MEASURE(key, metric, help, value) {key, metric, help},
#define VALUE(key, metric, help, value) (value),

static const struct measure server_measures[] = {OF_SERVER(MEASURE)};
static const struct measure tenant_measures[] = {OF_TENANT(MEASURE)};
static const struct measure app_measures[] = {OF_APP(MEASURE)};

uint64_t readings_microseconds(const struct tenant *viewer, uint64_t ns) {
    return tenant_is_operator(viewer) ? ns / NS_PER_US : ns / NS_PER_MS * (NS_PER_MS / NS_PER_US);
}

static bool complete(struct reading *reading, const struct share *share) {
    memcpy(reading->waiting, share->waiting, sizeof reading->waiting);
    reading->is_taken = true;
    return true;
}

static bool next_of_server(const struct tenant *viewer, struct reading *reading) {
    if (reading->is_taken || !tenant_is_operator(viewer)) {
        return false;
    }
    *reading = (struct reading){.values = {OF_SERVER(VALUE)}};
    return complete(reading, share_root());
}

static bool next_of_tenants(const struct tenant *viewer, struct reading *reading) {
    const struct tenant *own = reading->is_taken ? NULL : viewer;
    const struct tenant *tenant = tenant_is_operator(viewer) ? tenant_after(name_slice(&reading->tenant)) : own;
    if (!tenant) {
        return false;
    }
    *reading = (struct reading){.tenant = tenant->name, .values = {OF_TENANT(VALUE)}};
    return complete(reading, &tenant->share);
}

static bool next_of_apps(const struct tenant *viewer, struct reading *reading) {
    const struct app *app = app_after(viewer, name_slice(&reading->app));
    // No more of these can be under way than the compiler's queue holds.
    while (app && !app->release) {
        app = app_after(viewer, name_slice(&app->name));
    }
    if (!app) {
        return false;
    }
    *reading = (struct reading){
        .tenant = viewer->name, .app = app->name, .values = {OF_APP(VALUE)}, .latencies = app->counters.latencies};
    reading->latencies.sum_ns = readings_microseconds(viewer, reading->latencies.sum_ns) * NS_PER_US;
    return complete(reading, &app->share);
}

const struct level readings_of_server = {
    "server", "cloister_", server_measures, COUNT_OF(server_measures), .next = next_of_server,
};
const struct level readings_of_tenants = {
    "tenants", "cloister_tenant_", tenant_measures, COUNT_OF(tenant_measures), .next = next_of_tenants,
};
const struct level readings_of_apps = {
    "apps", "cloister_app_", app_measures, COUNT_OF(app_measures), .has_latencies = true, .next = next_of_apps,
};

const char *wait_cause_name(enum wait_cause cause) {
    static const char *const names[WAIT_CAUSE_COUNT] = {
        [WAIT_OTHER] = "other",   [WAIT_CPU] = "cpu",   [WAIT_ROOM] = "room",         [WAIT_UPSTREAM] = "upstream",
        [WAIT_CLIENT] = "client", [WAIT_DISK] = "disk", [WAIT_COMPILER] = "compiler", [WAIT_POLL] = "poll",
    };
    return names[cause];
}
