#include "host/settings.h"

#include "attest/collateral.h"
#include "host/authority.h"
#include "host/log.h"
#include "local/certs.h"
#include "local/file.h"
#include "local/text.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define DNS_NAME_MAX_BYTES 253
#define DNS_LABEL_MAX_BYTES 63

static bool is_dns_label(struct slice label) {
    for (size_t i = 0; i < label.len; i++) {
        if (!isalnum(label.data[i]) && label.data[i] != '-' && label.data[i] != '_') {
            return false;
        }
    }
    return label.len > 0 && label.len <= DNS_LABEL_MAX_BYTES;
}

static bool is_server_name(struct slice name) {
    struct address ip;
    if (address_from_ip(name, &ip)) {
        return true;
    }
    bool is_valid = name.len <= DNS_NAME_MAX_BYTES;
    slice_skip_prefix(&name, "*.");
    struct slice label;
    while (is_valid && slice_split(name, '.', &label, &name)) {
        is_valid = is_dns_label(label);
    }
    return is_valid && is_dns_label(name);
}

static void add_name(struct buf *names, const char *name) {
    for (struct slice known = buf_slice(names); known.len;) {
        if (slice_is_nocase(slice_take_field(&known, '\n'), name)) {
            return;
        }
    }
    buf_printf(names, "%s\n", name);
}

static result gather_names(struct buf *names, const struct serve_options *options, struct err *err) {
    struct address local = address_for_local_clients(options->listen);
    add_name(names, "localhost");
    add_name(names, "127.0.0.1");
    add_name(names, "::1");
    add_name(names, address_format_ip(&local).text);
    add_name(names, address_format_ip(&options->listen).text);
    char machine[HOST_NAME_MAX + 1] = "";
    if (gethostname(machine, sizeof machine) == 0 && is_server_name(slice_from_text(machine))) {
        add_name(names, machine);
    }
    for (const char *const *name = options->server_names; *name; name++) {
        REQUIRE(is_server_name(slice_from_text(*name)), err, ERR_MALFORMED,
                "--server-name: '%s' is not a DNS name or an IP address; give it without a scheme, port or brackets",
                PRINTABLE(slice_from_text(*name)));
        add_name(names, *name);
    }
    return OK;
}

static result gather_roots(struct buf *roots, const struct serve_options *options, struct err *err) {
    result system = certs_read_system(roots, err);
    if (system.code == ERR_NOT_FOUND) {
        log_event(LOG_WARNING, "no_system_roots", NULL,
                  "%s; apps can fetch only from servers that --egress-ca vouches for", err->message);
    } else {
        TRY_CTX(system, err, "the system's certificates");
    }
    for (const char *const *path = options->egress_ca_paths; *path; path++) {
        TRY_CTX(certs_read(*path, roots, err), err, "--egress-ca");
    }
    return OK;
}

static result gather_clock(struct buf *values, const struct serve_options *options, struct err *err) {
    for (const char *const *server = options->time_servers; *server; server++) {
        buf_printf(&values[ABI_SETTING_TIME_SERVERS], "%s\n", *server);
    }
    if (options->time_ca_path) {
        REQUIRE(*options->time_servers, err, ERR_MALFORMED, "--time-ca needs --time-server");
        TRY_CTX(certs_read(options->time_ca_path, &values[ABI_SETTING_TIME_ROOTS], err), err, "--time-ca");
    }
    buf_put_u64(&values[ABI_SETTING_TIME_INTERVAL_MS], options->time_interval_ms);
    if (options->resets_clock) {
        log_event(LOG_WARNING, "clock_reset", NULL,
                  "--reset-clock: the clock may go back; leave the flag out from the next start on");
        buf_put_u8(&values[ABI_SETTING_RESET_CLOCK], 1);
    }
    return OK;
}

static result gather_authority(struct buf *chain, struct buf *key, const struct serve_options *options,
                               const struct data_folder *folder, struct err *err) {
    REQUIRE(!options->ca_cert_path == !options->ca_key_path, err, ERR_MALFORMED, "--ca-cert and --ca-key go together");
    if (!options->ca_cert_path) {
        return data_folder_authority(folder, chain, key, err);
    }
    TRY(authority_read(options->ca_cert_path, options->ca_key_path, chain, key, err));
    return data_folder_publish_authority(folder, buf_slice(chain), err);
}

// The file's hash is attested, so how it was saved must not show.
static result gather_collateral(struct buf *out, const char *source, struct err *err) {
    if (!source || strstr(source, "://")) {
        struct slice url = slice_from_text(source ? source : "");
        buf_put(out, url);
        REQUIRE(!source || slice_skip_prefix(&url, "https://"), err, ERR_MALFORMED, "the URL must start with https://");
        return OK;
    }
    DEFER(buf_free) struct buf text = buf_with_limit(COLLATERAL_MAX_BYTES);
    TRY(file_read(source, &text, err));
    TRY(text_decode(&text, err));
    struct slice rest = slice_trim(buf_slice(&text));
    REQUIRE(rest.len && rest.data[0] == '{', err, ERR_MALFORMED, "%s does not hold a JSON object", source);
    while (rest.len) {
        buf_put(out, slice_take_field(&rest, '\r'));
    }
    return OK;
}

static result gather_attestation_servers(struct buf *values, const struct serve_options *options, struct err *err) {
    buf_put_text(&values[ABI_SETTING_ATTESTATION_SERVERS],
                 options->attestation_servers ? options->attestation_servers : "");
    if (!options->attestation_token_path) {
        return OK;
    }
    REQUIRE(options->attestation_servers, err, ERR_MALFORMED, "it needs --attestation-servers");
    DEFER(buf_free) struct buf text = buf_with_limit(ABI_SETTING_MAX_BYTES);
    TRY(file_read(options->attestation_token_path, &text, err));
    TRY(text_decode(&text, err));
    buf_put(&values[ABI_SETTING_ATTESTATION_TOKEN], slice_trim(buf_slice(&text)));
    return OK;
}

static result gather_peers(struct buf *values, const struct serve_options *options, struct err *err) {
    buf_put_text(&values[ABI_SETTING_SIMULATED_PEERS], options->allows_simulated_peers ? "1" : "");
    for (const char *const *status = options->peer_tcb_statuses; *status; status++) {
        buf_printf(&values[ABI_SETTING_PEER_TCB], "%s\n", *status);
    }
    TRY_CTX(gather_collateral(&values[ABI_SETTING_COLLATERAL], options->collateral, err), err, "--collateral");
    return OK;
}

result settings_gather(struct settings *settings, const struct serve_options *options, const struct data_folder *folder,
                       struct err *err) {
    struct buf *values = settings->values;
    for (size_t i = 0; i < ABI_SETTING_COUNT; i++) {
        values[i] = buf_with_limit(ABI_SETTING_MAX_BYTES);
    }
    TRY(gather_names(&values[ABI_SETTING_SERVER_NAMES], options, err));
    TRY(gather_clock(values, options, err));
    TRY(gather_roots(&values[ABI_SETTING_EGRESS_ROOTS], options, err));
    TRY(data_folder_simulated_key(folder, &values[ABI_SETTING_SIMULATED_KEY], err));
    TRY(gather_authority(&values[ABI_SETTING_CA_CERT], &values[ABI_SETTING_CA_KEY], options, folder, err));
    TRY_CTX(gather_attestation_servers(values, options, err), err, "--attestation-token-file");
    TRY(gather_peers(values, options, err));
    TRY(data_folder_admin_token(folder, &values[ABI_SETTING_ADMIN_TOKEN], err));
    buf_put_u64(&values[ABI_SETTING_EGRESS_DEADLINE_MS], options->egress_deadline_ms);
    buf_put_u64(&values[ABI_SETTING_CLIENT_TIMEOUT_MS], options->client_timeout_ms);
    if (options->oidc_issuer) {
        buf_put_text(&values[ABI_SETTING_OIDC_ISSUER], options->oidc_issuer);
        buf_put_text(&values[ABI_SETTING_OIDC_AUDIENCE], options->oidc_audience);
    }
    for (size_t i = 0; i < ABI_SETTING_COUNT; i++) {
        TRY(buf_finish(&values[i], "a setting", err));
    }
    return OK;
}

void settings_free(struct settings *settings) {
    for (size_t i = 0; i < ABI_SETTING_COUNT; i++) {
        buf_free(&settings->values[i]);
    }
}

void settings_send(const struct settings *settings, struct instance *enclave) {
    for (enum abi_setting setting = 0; setting < ABI_SETTING_COUNT; setting++) {
        instance_send_setting(enclave, setting, buf_slice(&settings->values[setting]));
    }
}
