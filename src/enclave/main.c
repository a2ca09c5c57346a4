// The trusted image. The host starts it as the server, or as a compiler for one job.

#include "enclave/api/api.h"
#include "enclave/apps/code.h"
#include "enclave/apps/tenant.h"
#include "enclave/compile/job.h"
#include "enclave/compile/worker.h"
#include "enclave/edge/edge.h"
#include "enclave/egress/egress.h"
#include "enclave/engine/engine.h"
#include "enclave/http/server.h"
#include "enclave/loop.h"
#include "enclave/memory/stack.h"
#include "enclave/platform/platform.h"
#include "enclave/settings.h"
#include "enclave/task/scheduler.h"
#include "enclave/trust/identity.h"

#include <stdio.h>
#include <unistd.h>

static result start_libraries(const struct settings *settings, struct err *err) {
    DEFER(key_wipe) struct key sealing_key = {0};
    TRY(platform_sealing_key(settings_bytes(settings, ABI_SETTING_SIMULATED_KEY), sealing_key.bytes, err));
    TRY(crypto_init(err));
    TRY(engine_init((struct engine_options){.has_signal_traps = true}, err));
    return job_channel_init(&sealing_key, engine_fingerprint(), err);
}

// What is cheapest to do without comes first.
static void add_caches(void) {
    arena_add_cache(&stack_pool_cache);
    arena_add_cache(&egress_idle_cache);
    arena_add_cache(&code_cold_cache);
    arena_add_cache(&server_connection_cache);
    arena_add_cache(&code_warm_cache);
}

static result start_server(const struct settings *settings, struct err *err) {
    struct server_options options = {.handle = api_handle, .refuse = api_refuse};
    uint64_t egress_deadline_ns = 0;
    TRY(settings_duration_ns(settings, ABI_SETTING_CLIENT_TIMEOUT_MS, "the client timeout", &options.patience_ns, err));
    TRY(settings_duration_ns(settings, ABI_SETTING_EGRESS_DEADLINE_MS, "the egress deadline", &egress_deadline_ns,
                             err));
    scheduler_init(platform_monotonic_ns);
    TRY(identity_init(settings_bytes(settings, ABI_SETTING_CA_CERT), settings_bytes(settings, ABI_SETTING_CA_KEY),
                      settings_bytes(settings, ABI_SETTING_SERVER_NAMES), err));
    TRY(server_init(options, err));
    TRY(egress_init(settings_bytes(settings, ABI_SETTING_EGRESS_ROOTS), egress_deadline_ns, err));
    limits_init(arena_budget_bytes(), egress_deadline_ns);
    TRY(tenants_init(settings_bytes(settings, ABI_SETTING_ADMIN_TOKEN), err));
    add_caches();
    arena_defer_wiping();
    return OK;
}

static result compile_and_wait(struct slice job, struct err *err) {
    TRY(compile_worker_run(job, err));
    // The host closes the doorbell once it has the outcome, and that ends the process.
    for (;;) {
        struct abi_message message;
        struct slice payload;
        TRY(edge_await(&message, &payload, err));
    }
}

static result run(struct err *err) {
    DEFER(settings_free) struct settings settings = {0};
    TRY(settings_receive(&settings, err));
    TRY(start_libraries(&settings, err));
    if (settings.role == ABI_ROLE_COMPILER) {
        TRY(platform_lock_down(err));
        return compile_and_wait(buf_slice(&settings.job), err);
    }
    TRY(start_server(&settings, err));
    settings_free(&settings);
    TRY(platform_lock_down(err));
    edge_send((struct abi_message){.kind = ABI_READY}, (struct slice){0});
    scheduler_note_sleep();
    return loop_run(err);
}

int main(void) {
    struct err err;
    if (failed(edge_open(&err))) {
        (void)fprintf(stderr, "cloister-enclave: %s\nThis program is started by `cloister serve`.\n", err.message);
        return 1;
    }
    ignore(run(&err));  // it only ever returns a failure
    edge_send((struct abi_message){.kind = ABI_FATAL}, slice_from_text(err.message));
    edge_flush();
    _exit(1);
}
