// The host as a whole: it launches the serving enclave, and is its network, its disk and its way to compile.
#pragma once

#include "host/address.h"
#include "host/platform.h"

struct serve_options {
    const char *data_path;
    struct platform platform;
    struct address listen;
    struct address proxy_listen;  // no address for none
    struct address dns_server;    // no address for the system's
    uint64_t memory_bytes;
    uint64_t compile_memory_bytes;
    uint64_t egress_deadline_ms;
    uint64_t client_timeout_ms;
    uint64_t drain_timeout_ms;
    uint64_t time_interval_ms;
    const char *time_ca_path;  // NULL for the egress roots
    bool restarts;             // an enclave that dies, once one has served
    bool resets_clock;
    bool logs_connections;
    bool allows_private_egress;
    bool allows_simulated_peers;
    const char *collateral;           // a file or a URL, or NULL
    const char *attestation_servers;  // URLs, separated by commas, or NULL
    const char *attestation_token_path;
    const char *ca_cert_path;  // both NULL for the data folder's own CA
    const char *ca_key_path;
    // Both, or both NULL.
    const char *oidc_issuer;
    const char *oidc_audience;
    // Each list ends with NULL.
    const char *const *egress_ca_paths;
    const char *const *server_names;
    const char *const *peer_tcb_statuses;
    const char *const *time_servers;
    // Called when clients are first served.
    void (*on_ready)(const char *url);
};

// Serves until SIGTERM, SIGINT or POST /shutdown, and then finishes the requests under way. Fails if the enclave ends
// before that and is not restarted. No enclave is left when it returns.
RESULT serve_run(const struct serve_options *options, bool *has_served, struct err *err);
