// GET /metrics. It describes only the operator's own apps: what other tenants' functions are called is their secret.

#include "enclave/apps/configuration.h"
#include "enclave/calls/call.h"
#include "enclave/json/writer.h"
#include "enclave/mini/routes.h"
#include "enclave/platform/tally.h"
#include "enclave/task/sliced.h"
#include "wire/json_write.h"

#define APP_BYTES (2 * KIB)
#define ENTRY_COST_NS 500

static void write_usage(const struct guest_usage *usage, struct buf *out) {
    json_member_u64(out, "ledger_read_calls", usage->ledger_read_calls);
    json_member_u64(out, "ledger_read_bytes", usage->ledger_read_bytes);
    json_member_u64(out, "ledger_write_calls", usage->ledger_write_calls);
    json_member_u64(out, "ledger_write_bytes", usage->ledger_write_bytes);
    json_member_u64(out, "crypto_digest_bytes", usage->crypto_digest_bytes);
    json_member_u64(out, "crypto_encdec_bytes", usage->crypto_encdec_bytes);
    json_member_u64(out, "crypto_random_bytes", usage->crypto_random_bytes);
    json_member_u64(out, "crypto_sign_calls", usage->crypto_sign_calls);
    json_member_u64(out, "crypto_verify_calls", usage->crypto_verify_calls);
    json_member_u64(out, "https_plain_calls", usage->https_plain_calls);
    json_member_u64(out, "https_plain_bytes", usage->https_plain_bytes);
    json_member_u64(out, "https_ratls_calls", usage->https_ratls_calls);
    json_member_u64(out, "https_ratls_bytes", usage->https_ratls_bytes);
}

static result write_functions(const struct app_counters *counters, struct buf *out, struct err *err) {
    const struct json_writer writer = {out, "the reply"};
    json_key(out, "functions");
    json_open(out, '[');
    for (const struct function_counters *each = counters_after(counters, SLICE("")); each;
         each = counters_after(counters, each->by_name.name)) {
        json_open(out, '{');
        json_key(out, "name");
        TRY(json_writer_string(&writer, each->by_name.name, err));
        json_member_u64(out, "calls", each->counted.calls);
        json_member_u64(out, "fuel_consumed", each->counted.fuel);
        json_member_u64(out, "errors", each->counted.errors);
        json_member_u64(out, "fuel_min", each->counted.fuel_min);
        json_member_u64(out, "fuel_max", each->counted.fuel_max);
        json_close(out, '}');
        TRY(json_writer_step(&writer, ENTRY_COST_NS, err));
    }
    json_close(out, ']');
    return OK;
}

static result write_app(struct app *found, struct buf *out, struct err *err) {
    DEFER(app_dropp) struct app *app = app_hold(found);
    DEFER(release_dropp) struct release *release = release_hold(app->release);
    bool is_configured = false;
    TRY(configuration_is_complete(app, release, &is_configured, err));
    TRY(sliced_reserve(out, APP_BYTES, "the reply", err));
    json_open(out, '{');
    json_member_text(out, "name", app->name.text);
    json_member_bool(out, "configured", is_configured);
    json_member_u64(out, "calls_total", app->counters.total.calls);
    json_member_u64(out, "fuel_consumed_total", app->counters.total.fuel);
    json_member_u64(out, "errors_total", app->counters.total.errors);
    write_usage(&app->usage, out);
    TRY(write_functions(&app->counters, out, err));
    json_close(out, '}');
    return OK;
}

static result write_apps(struct buf *out, struct err *err) {
    struct tenant *found = NULL;
    TRY(tenant_find(SLICE(OPERATOR_NAME), &found, err));
    DEFER(tenant_dropp) struct tenant *tenant = tenant_hold(found);
    bool has_any = false;
    struct name last = {0};
    for (struct app *app; (app = app_after(tenant, name_slice(&last)));) {
        last = app->name;
        if (app->release && app->counters.total.calls) {
            buf_put_text(out, has_any ? "" : ",\"wasm_app_metrics\":[");
            has_any = true;
            TRY(write_app(app, out, err));
        }
        TRY(task_step(ENTRY_COST_NS, err));
    }
    buf_put_text(out, has_any ? "]" : "");
    return OK;
}

result mini_metrics_get(struct api_request *request, struct err *err) {
    struct buf *out = &request->reply;
    api_add_field(request, "Vary: Accept");
    json_open(out, '{');
    json_member_u64(out, "connections_total", tally.connections);
    json_member_u64(out, "frames_total", tally.requests);
    json_member_u64(out, "wasm_calls_total", call_counts().total);
    json_member_u64(out, "secrets_stored_total", tally.secrets_stored);
    json_member_u64(out, "secrets_retrieved_total", tally.secrets_retrieved);
    json_member_u64(out, "attestation_verifications_total", tally.quotes_checked);
    json_member_u64(out, "uptime_seconds", (task_now_ns() - tally.started_ns) / NS_PER_S);
    TRY(write_apps(out, err));
    json_close(out, '}');
    return OK;
}
