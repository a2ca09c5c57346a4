// How the server is doing.

#include "enclave/api/handlers.h"
#include "enclave/calls/call.h"
#include "enclave/clock/clock.h"
#include "enclave/component/spares.h"
#include "enclave/json/writer.h"
#include "enclave/platform/tally.h"
#include "enclave/task/scheduler.h"
#include "wire/json_write.h"

#define TENANT_COST_NS 300

result health_get(struct api_request *request, struct err *err) {
    buf_put_text(&request->reply, "{\"status\":\"ok\"}");
    return buf_finish(&request->reply, "the reply", err);
}

static void open_object(struct buf *out, const char *key) {
    json_key(out, key);
    json_open(out, '{');
}

static void write_memory(struct buf *out) {
    struct arena_usage usage = arena_usage();
    open_object(out, "memory");
    json_member_u64(out, "budget_bytes", usage.budget_bytes);
    json_member_u64(out, "used_bytes", usage.used_bytes);
    json_member_u64(out, "peak_bytes", usage.peak_bytes);
    json_member_u64(out, "system_bytes", ledger_system()->used);
    json_member_u64(out, "tenants_bytes", ledger_tenants()->used);
    json_member_u64(out, "spares_bytes", spares_counts().bytes);
    json_close(out, '}');
}

static void write_work(struct buf *out) {
    struct stall stall = scheduler_longest_stall();
    open_object(out, "longest_stall");
    json_member_u64(out, "microseconds", stall.ns / NS_PER_US);
    json_member_text(out, "activity", activity_name(stall.activity));
    json_close(out, '}');
    json_member_u64(out, "tasks", scheduler_task_count());
    open_object(out, "connections");
    json_member_u64(out, "inbound", sockets_count(false));
    json_member_u64(out, "outbound", sockets_count(true));
    json_close(out, '}');
    open_object(out, "calls");
    json_member_u64(out, "running", call_counts().running);
    json_member_u64(out, "queued", gates_waiting_count());
    json_member_u64(out, "total", call_counts().total);
    json_member_u64(out, "on_spares", spares_counts().reuses);
    json_member_u64(out, "refused", tally.refusals);
    json_close(out, '}');
    open_object(out, "boundary");
    json_member_u64(out, "rings", tally.rings);
    json_member_u64(out, "sleeps", tally.sleeps);
    json_member_u64(out, "system_calls", tally.system_calls);
    json_member_u64(out, "clock_reads", tally.clock_reads);
    json_close(out, '}');
    open_object(out, "code");
    json_member_u64(out, "compiles", compile_count());
    json_member_u64(out, "pattern_compiles", compile_patterns_count());
    json_member_u64(out, "loads", code_load_count());
    json_member_u64(out, "evictions", idle_eviction_count());
    json_member_u64(out, "modules_reused", compile_reused_count());
    json_member_u64(out, "module_loads", resident_counts().loads);
    json_member_u64(out, "resident_modules", resident_counts().modules);
    json_member_u64(out, "resident_bytes", resident_counts().bytes);
    json_close(out, '}');
}

static result write_tenants(struct buf *out, struct err *err) {
    const struct json_writer writer = {out, "the reply"};
    json_key(out, "tenants");
    json_open(out, '[');
    struct name last = {0};
    for (const struct tenant *tenant; (tenant = tenant_after(name_slice(&last)));) {
        last = tenant->name;
        json_open(out, '{');
        json_member_text(out, "name", tenant->name.text);
        json_member_u64(out, "cpu_microseconds", tenant->share.used_ns / NS_PER_US);
        json_member_u64(out, "memory_used_bytes", tenant->account.used + tenant->account.shared);
        json_close(out, '}');
        TRY(json_writer_step(&writer, TENANT_COST_NS, err));
    }
    json_close(out, ']');
    return OK;
}

result metrics_get(struct api_request *request, struct err *err) {
    struct slice query = request->exchange->query;
    REQUIRE(!query.len || slice_is(query, "reset=1"), err, ERR_MALFORMED, "the only query here is reset=1");
    REQUIRE(!query.len || request->tenant, err, ERR_DENIED, "manager role required: a monitoring token only reads");
    json_open(&request->reply, '{');
    write_memory(&request->reply);
    write_work(&request->reply);
    open_object(&request->reply, "clock");
    clock_write_metrics(&request->reply);
    json_close(&request->reply, '}');
    if (query.len) {
        scheduler_reset_longest_stall();
        arena_reset_peak();
    }
    TRY(write_tenants(&request->reply, err));
    json_close(&request->reply, '}');
    return OK;
}
