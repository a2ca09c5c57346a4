#include "host/serve.h"
#include "abi/sgx.h"
#include "cli/commands.h"
#include "cli/kit/output.h"
#include "host/log.h"
#include "host/sgx_needs.h"

#include <unistd.h>

#define USUAL_MEMORY_BYTES (256 * MIB)
#define USUAL_COMPILE_MEMORY_BYTES (2 * GIB)

static result parse_address(const char *text, struct address *out, struct err *err) {
    return text ? address_parse(slice_from_text(text), out, err) : OK;
}

// A server whose output nobody reads serves all the same.
static void announce(const char *url) {
    ignore(output_printf(stdout, &(struct err){0}, "listening on %s\n", url));
}

// The URL is a formatted address, so it needs no escapes.
static void announce_as_json(const char *url) {
    ignore(output_printf(stdout, &(struct err){0}, "{\"listening\":\"%s\"}\n", url));
}

static result apply_named_log_format(const struct args *args, struct err *err) {
    enum log_format format = args_text(args, "json") ? LOG_JSON : LOG_TEXT;
    TRY(args_text(args, "log-format") ? log_format_parse(args_text(args, "log-format"), &format, err) : OK);
    log_set_format(format);
    return OK;
}

// Unless a format is named, a log that no person is watching is JSON. Why a server never started stays a sentence.
static result run(const struct args *args, const struct serve_options *options, struct err *err) {
    bool defaults_to_json = !args_text(args, "log-format") && !args_text(args, "json") && !isatty(STDERR_FILENO);
    if (defaults_to_json) {
        log_set_format(LOG_JSON);
    }
    bool has_served = false;
    result served = serve_run(options, &has_served, err);
    if (defaults_to_json && !has_served) {
        log_set_format(LOG_TEXT);
    }
    return served;
}

static result require_sgx(const struct platform *platform, struct err *err) {
    struct sgx_machine machine = sgx_machine_survey();
    struct sgx_needs needs = sgx_needs_of(&machine, platform);
    for (size_t i = 0; i < needs.count; i++) {
        if (!needs.items[i].is_met) {
            log_event(LOG_ERROR, "sgx_missing", NULL, "missing: %s (%s)", needs.items[i].what, needs.items[i].remedy);
        }
    }
    REQUIRE(!needs.missing_count, err, ERR_UNSUPPORTED,
            "this machine lacks %zu of the %zu things that --platform sgx needs; sim runs without them, and "
            "`cloister doctor` says more",
            needs.missing_count, needs.count);
    return OK;
}

static result choose_platform(const struct args *args, struct serve_options *options, struct err *err) {
    struct platform *platform = &options->platform;
    TRY(platform_kind_parse(args_text(args, "platform"), &platform->kind, err));
    platform->image_path = args_text(args, "enclave-path");
    platform->signed_path = args_text(args, "signed");
    platform->profile = args_text(args, "sgx-profile");
    if (!platform->profile && platform->kind != PLATFORM_SIM) {
        platform->profile = SGX_PROFILE_2;
    }
    REQUIRE(!platform->signed_path || (platform->kind != PLATFORM_SIM && !platform->image_path), err, ERR_MALFORMED,
            "--signed needs --platform sgx or gramine-direct, and replaces --enclave-path");
    TRY(platform_fit_memory(platform, "--memory", USUAL_MEMORY_BYTES, &options->memory_bytes, err));
    TRY(platform_fit_memory(platform, "--compile-memory", USUAL_COMPILE_MEMORY_BYTES, &options->compile_memory_bytes,
                            err));
    return platform->kind == PLATFORM_SGX ? require_sgx(platform, err) : OK;
}

result command_serve(const struct args *args, struct err *err) {
    struct args_list egress_cas = args_list(args, "egress-ca");
    struct args_list peer_tcb_statuses = args_list(args, "accept-peer-tcb");
    struct args_list server_names = args_list(args, "server-name");
    struct args_list time_servers = args_list(args, "time-server");
    struct serve_options options = {
        .data_path = cli_data_folder(args),
        .memory_bytes = args_number(args, "memory"),
        .compile_memory_bytes = args_number(args, "compile-memory"),
        .egress_deadline_ms = args_number(args, "egress-deadline"),
        .client_timeout_ms = args_number(args, "client-timeout"),
        .drain_timeout_ms = args_number(args, "drain-timeout"),
        .restarts = !args_text(args, "no-restart"),
        .allows_private_egress = args_text(args, "allow-private-egress") != NULL,
        .oidc_issuer = args_text(args, "oidc-issuer"),
        .oidc_audience = args_text(args, "oidc-audience"),
        .allows_simulated_peers = args_text(args, "allow-simulated-peers") != NULL,
        .collateral = args_text(args, "collateral"),
        .attestation_servers = args_text(args, "attestation-servers"),
        .attestation_token_path = args_text(args, "attestation-token-file"),
        .ca_cert_path = args_text(args, "ca-cert"),
        .ca_key_path = args_text(args, "ca-key"),
        .egress_ca_paths = egress_cas.items,
        .peer_tcb_statuses = peer_tcb_statuses.items,
        .server_names = server_names.items,
        .time_servers = time_servers.items,
        .time_ca_path = args_text(args, "time-ca"),
        .time_interval_ms = args_number(args, "time-interval"),
        .resets_clock = args_text(args, "reset-clock") != NULL,
        .logs_connections = args_text(args, "log-connections") != NULL,
        .on_ready = args_text(args, "json") ? announce_as_json : announce,
    };
    TRY(apply_named_log_format(args, err));
    REQUIRE(!options.oidc_issuer == !options.oidc_audience, err, ERR_MALFORMED,
            "give both --oidc-issuer and --oidc-audience, or neither");
    TRY(parse_address(args_text(args, "listen"), &options.listen, err));
    TRY(parse_address(args_text(args, "proxy-listen"), &options.proxy_listen, err));
    TRY(parse_address(args_text(args, "dns-server"), &options.dns_server, err));
    TRY(choose_platform(args, &options, err));
    return run(args, &options, err);
}
