// The trusted image. The host starts it as the server, or as a compiler for one job.

#include "enclave/apps/attested.h"
#include "enclave/apps/release.h"
#include "enclave/apps/state.h"
#include "enclave/attest/identity.h"
#include "enclave/attest/servers.h"
#include "enclave/auth/staff.h"
#include "enclave/calls/world.h"
#include "enclave/clock/clock.h"
#include "enclave/compile/artifact.h"
#include "enclave/compile/job.h"
#include "enclave/compile/worker.h"
#include "enclave/component/spares.h"
#include "enclave/docs/programs.h"
#include "enclave/edge/edge.h"
#include "enclave/egress/egress.h"
#include "enclave/egress/peer.h"
#include "enclave/engine/engine.h"
#include "enclave/http/server.h"
#include "enclave/loop.h"
#include "enclave/memory/stack.h"
#include "enclave/platform/platform.h"
#include "enclave/platform/tally.h"
#include "enclave/routes.h"
#include "enclave/settings.h"
#include "enclave/task/scheduler.h"
#include "enclave/tenants/keyring.h"
#include "enclave/trust/posture.h"
#include "enclave/trust/sealing_key.h"

#include <stdio.h>
#include <unistd.h>

static result start_libraries(const struct settings *settings, struct key *sealing_key, struct err *err) {
    TRY(crypto_init(err));
    TRY(sealing_key_derive(settings_bytes(settings, ABI_SETTING_SIMULATED_KEY), sealing_key, err));
    TRY(engine_init((struct engine_options){.has_signal_traps = platform_has_page_faults()}, err));
    DEFER(buf_free) struct buf fingerprint = buf_with_limit(KIB);
    buf_printf(&fingerprint, "artifact %d, %s%c", ARTIFACT_FORMAT, engine_fingerprint(), '\0');
    TRY(buf_finish(&fingerprint, "the engine's fingerprint", err));
    return job_channel_init(sealing_key, (const char *)fingerprint.data, err);
}

// What is cheapest to do without comes first.
static void add_caches(void) {
    arena_add_cache(&stack_pool_cache);
    arena_add_cache(&spares_cache);
    arena_add_cache(&egress_idle_cache);
    arena_add_cache(&identity_leaf_cache);
    arena_add_cache(&page_cache);
    arena_add_cache(&search_program_cache);
    arena_add_cache(&code_cold_cache);
    arena_add_cache(&server_connection_cache);
    arena_add_cache(&code_warm_cache);
}

static result set_up_clock(const struct settings *settings, const struct key *sealing_key, struct err *err) {
    struct clock_options options = {
        .servers = settings_bytes(settings, ABI_SETTING_TIME_SERVERS),
        .roots = settings_bytes(settings, ABI_SETTING_TIME_ROOTS),
        .forgets_floor = settings_bytes(settings, ABI_SETTING_RESET_CLOCK).len,
    };
    TRY(settings_duration_ns(settings, ABI_SETTING_TIME_INTERVAL_MS, "the time interval", &options.interval_ns, err));
    return clock_init(&options, sealing_key, err);
}

static result describe_posture(const struct settings *settings, struct err *err) {
    posture_add("platform", slice_from_text(platform_name()));
    posture_add("sgx_profile", slice_from_text(platform_profile()));
    TRY(posture_add_roots("egress_roots", settings_bytes(settings, ABI_SETTING_EGRESS_ROOTS), err));
    posture_add("oidc_issuer", settings_bytes(settings, ABI_SETTING_OIDC_ISSUER));
    posture_add("oidc_audience", settings_bytes(settings, ABI_SETTING_OIDC_AUDIENCE));
    struct peer_options peers = {
        .collateral = settings_bytes(settings, ABI_SETTING_COLLATERAL),
        .accepted_tcb = settings_bytes(settings, ABI_SETTING_PEER_TCB),
        .allows_simulated = settings_bytes(settings, ABI_SETTING_SIMULATED_PEERS).len,
    };
    TRY(peer_init(&peers, err));
    return posture_finish(err);
}

// Call it once the posture is finished, since every leaf shows that.
static result start_identity(const struct settings *settings, struct err *err) {
    struct identity_options options = {
        .ca_chain = settings_bytes(settings, ABI_SETTING_CA_CERT),
        .ca_key = settings_bytes(settings, ABI_SETTING_CA_KEY),
        .names = settings_bytes(settings, ABI_SETTING_SERVER_NAMES),
        .egress_roots = settings_bytes(settings, ABI_SETTING_EGRESS_ROOTS),
        .settings = posture_json(),
        .is_production = platform_is_sgx(),
    };
    TRY(crypto_hash(settings_bytes(settings, ABI_SETTING_ADMIN_TOKEN), &options.operator_id, err));
    TRY(attestation_servers_init(settings_bytes(settings, ABI_SETTING_ATTESTATION_SERVERS),
                                 settings_bytes(settings, ABI_SETTING_ATTESTATION_TOKEN), err));
    return identity_init(&options, err);
}

static result start_server(const struct settings *settings, const struct key *sealing_key, struct err *err) {
    struct server_options options = {.choose = attested_choose, .handle = routes_handle, .refuse = routes_refuse};
    uint64_t egress_deadline_ns = 0;
    TRY(settings_duration_ns(settings, ABI_SETTING_CLIENT_TIMEOUT_MS, "the client timeout", &options.patience_ns, err));
    TRY(settings_duration_ns(settings, ABI_SETTING_EGRESS_DEADLINE_MS, "the egress deadline", &egress_deadline_ns,
                             err));
    code_init(&guest_world);
    scheduler_init(platform_monotonic_ns);
    TRY(egress_init(settings_bytes(settings, ABI_SETTING_EGRESS_ROOTS), egress_deadline_ns, err));
    limits_init(arena_budget_bytes(), egress_deadline_ns);
    struct slice admin_token = settings_bytes(settings, ABI_SETTING_ADMIN_TOKEN);
    REQUIRE(admin_token.len, err, ERR_MALFORMED, "the admin token is empty");
    TRY(staff_init(settings_bytes(settings, ABI_SETTING_OIDC_ISSUER),
                   settings_bytes(settings, ABI_SETTING_OIDC_AUDIENCE), request_cost_bytes(), err));
    TRY(set_up_clock(settings, sealing_key, err));
    TRY(describe_posture(settings, err));
    TRY(start_identity(settings, err));
    TRY(server_init(options, err));
    TRY(keyring_init(sealing_key, admin_token, err));
    add_caches();
    arena_defer_wiping();
    return OK;
}

static result open_state(void *context, struct err *err) {
    struct settings *settings = context;
    tally.started_ns = task_now_ns();
    TRY(clock_start(err));
    TRY(state_open_all(settings_bytes(settings, ABI_SETTING_ADMIN_TOKEN), err));
    settings_free(settings);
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
    DEFER(key_wipe) struct key sealing_key = {0};
    TRY(start_libraries(&settings, &sealing_key, err));
    if (settings.role == ABI_ROLE_COMPILER) {
        TRY(platform_lock_down(err));
        return compile_and_wait(buf_slice(&settings.job), err);
    }
    TRY(start_server(&settings, &sealing_key, err));
    key_wipe(&sealing_key);
    TRY(platform_lock_down(err));
    scheduler_note_sleep();
    return loop_run(open_state, &settings, err);
}

int main(void) {
    struct err err;
    if (failed(platform_init(PLATFORM_ATTESTATION_FOLDER, &err)) || failed(edge_open(&err))) {
        (void)fprintf(stderr, "cloister-enclave: %s\nThis program is started by `cloister serve`.\n", err.message);
        return 1;
    }
    ignore(run(&err));  // it only ever returns a failure
    edge_send((struct abi_message){.kind = ABI_FATAL}, slice_from_text(err.message));
    edge_flush();
    _exit(1);
}
