#include "attest/ratls.h"
#include "attest/simulated.h"
#include "client/collateral_source.h"
#include "client/connection.h"

#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <time.h>

#define APP_NAME_MAX_BYTES 63

static const char *path_or_null(const struct path *path) {
    return *path->text ? path->text : NULL;
}

void attestation_free(struct attestation *attestation) {
    X509_free(TAKE(attestation->leaf));
}

static result ask_for_quote(struct client *client, struct ratls_message *reply, struct quote *quote, struct err *err) {
    struct ratls_message request = {.mode = RATLS_CHALLENGE};
    REQUIRE(RAND_bytes(request.context, sizeof request.context) == 1, err, ERR_INTERNAL, "no random bytes");
    TRY(ratls_key_hash(SSL_get0_peer_certificate(client_tls(client)), request.leaf, err));
    DEFER(buf_free) struct buf json = buf_with_limit(RATLS_MESSAGE_MAX_BYTES);
    ratls_put_request(&json, &request);
    TRY(buf_finish(&json, "the request for a quote", err));
    struct client_request post = {.method = "POST", .target = SLICE(RATLS_PATH), .json = buf_slice(&json)};
    struct slice body = {0};
    TRY_CTX(client_request(client, &post, &body, err), err, "it gave no quote");
    TRY(ratls_parse_reply(body, reply, err));
    return ratls_check_binding(reply, client_tls(client), RATLS_CHALLENGE, request.context, (uint64_t)time(NULL), quote,
                               err);
}

static result judge_quote(const struct quote *quote, const struct trust *trust, struct attestation *out,
                          struct err *err) {
    REQUIRE(quote->tee == TEE_SGX, err, ERR_DENIED, "its quote is from TDX, and a Cloister server runs on SGX");
    struct verify_options options = {
        .root = trust->root ? trust->root : &intel_root,
        .now_s = (uint64_t)time(NULL),
        .accepted_tcb = trust->accepted_tcb,
        .allow_simulated = trust->allows_simulated || trust->is_local,
    };
    DEFER(collateral_free) struct collateral collateral = {0};
    if (quote_is_simulated(quote)) {
        REQUIRE(options.allow_simulated, err, ERR_DENIED,
                "its quote is simulated, so whoever runs it can read and change everything; --allow-simulated accepts "
                "that");
    } else if (*trust->collateral.text) {
        TRY(collateral_source_read(trust->collateral.text, path_or_null(&trust->collateral_ca), quote, &collateral,
                                   err));
    } else {
        REQUIRE(trust->is_local && !*trust->pins.mrenclave, err, ERR_DENIED,
                "checking its quote takes Intel's collateral; name a file or a PCCS with --collateral");
        out->is_unchecked = true;
        return OK;
    }
    return quote_verify(quote, &collateral, &options, &out->verdict, err);
}

static result read_hash(const X509 *leaf, const char *oid, const char *what, char pin[PINS_HEX_BYTES],
                        struct err *err) {
    struct slice value;
    REQUIRE(ratls_claim(leaf, oid, &value) && value.len == PINS_HEX_BYTES / 2, err, ERR_MALFORMED,
            "its certificate does not give %s", what);
    pins_set_bytes(pin, value);
    return OK;
}

// The quote covers only the leaf's key. The rest is the enclave's word, since it showed this leaf in a handshake that
// it signed with that key.
static result read_claims(const X509 *leaf, const char *app, struct pins *out, struct err *err) {
    struct slice value;
    REQUIRE(ratls_claim(leaf, OID_SETTINGS, &value) && value.len &&
                slice_to_text(value, out->settings, sizeof out->settings),
            err, ERR_MALFORMED, "its certificate does not give its security settings");
    TRY(read_hash(leaf, OID_OPERATOR_ID, "its operator", out->operator_id, err));
    if (!ratls_claim(leaf, OID_APP_NAME, &value)) {
        return OK;
    }
    REQUIRE(app && slice_is(value, app), err, ERR_DENIED, "its certificate is for another app, %s", PRINTABLE(value));
    return read_hash(leaf, OID_CODE_HASH, "the app's code", out->code_hash, err);
}

static result prove(struct client *client, const char *app, const struct trust *trust, struct attestation *out,
                    struct err *err) {
    out->leaf = SSL_get1_peer_certificate(client_tls(client));
    REQUIRE(out->leaf, err, ERR_TLS, "it showed no certificate");
    DEFER(ratls_message_free) struct ratls_message reply = {0};
    struct quote quote;
    TRY(ask_for_quote(client, &reply, &quote, err));
    TRY(judge_quote(&quote, trust, out, err));
    pins_set_bytes(out->pins.mrenclave, quote.measurement);
    return read_claims(out->leaf, app, &out->pins, err);
}

// What cannot be an app's name gets the platform's leaf, and then the server's own refusal.
static const char *sni_for(const char *app) {
    size_t len = app ? strlen(app) : 0;
    return len && len <= APP_NAME_MAX_BYTES && !strchr(app, '.') ? app : NULL;
}

// Whether the server took `host` as a name of its own. If not, the leaf may be that of an app with such a host name.
static bool has_understood(const struct client *client, const char *host, const char *app) {
    X509 *leaf = SSL_get0_peer_certificate(client_tls(client));
    struct slice value;
    if (!leaf || !ratls_claim(leaf, OID_SETTINGS, &value)) {
        return false;
    }
    if (ratls_claim(leaf, OID_APP_NAME, &value)) {
        return app && slice_is(value, app);
    }
    return !app || X509_check_host(leaf, host, 0, 0, NULL) == 1;
}

// A load balancer can route only HOST and APP.HOST. But a server that is reached by a name which it was never told
// shows an app's leaf only to the bare APP, so that is the second try.
static result connect_by_name(const struct authority *server, struct transport_options tls, struct client **client,
                              struct err *err) {
    const char *app = tls.sni;
    char name[URL_HOST_MAX_BYTES + 1];
    int len = snprintf(name, sizeof name, "%s%s%s", app ? app : "", app ? "." : "", server->host);
    if (server->is_address || !strchr(server->host, '.') || (size_t)len >= sizeof name) {
        return client_connect(server, &tls, client, err);
    }
    tls.sni = name;
    result first = client_connect(server, &tls, client, err);
    if (failed(first) ? first.code != ERR_TLS : has_understood(*client, server->host, app)) {
        return first;
    }
    client_closep(client);
    tls.sni = app;
    result second = client_connect(server, &tls, client, failed(first) ? &(struct err){0} : err);
    return failed(second) && failed(first) ? first : second;
}

static result connect_and_prove(const struct client_options *options, struct client **client, struct attestation *out,
                                struct err *err) {
    const struct trust *trust = options->trust;
    struct authority server;
    TRY(client_parse_url(options->url, &server, err));
    ASSERT(!trust->is_local || *trust->ca.text);
    struct transport_options tls = {
        .sni = sni_for(options->app), .ca_path = path_or_null(&trust->ca), .cancel = options->cancel};
    tls.checks_certificate = tls.ca_path != NULL;
    TRY(connect_by_name(&server, tls, client, err));
    result proved = prove(*client, tls.sni, trust, out, err);
    REQUIRE(!failed(proved), err, proved.code == ERR_BUSY ? ERR_BUSY : ERR_TLS, "cannot verify the server: %s",
            err->message);
    return OK;
}

result client_inspect(const struct client_options *options, struct attestation *out, struct err *err) {
    DEFER(client_closep) struct client *client = NULL;
    return connect_and_prove(options, &client, out, err);
}

result client_open(const struct client_options *options, struct client **out, struct err *err) {
    const struct trust *trust = options->trust;
    // Anybody can run some enclave, so a genuine quote alone says nothing.
    REQUIRE(trust->is_local || *trust->pins.mrenclave, err, ERR_TLS, "nothing says which code the server must run");
    DEFER(client_closep) struct client *client = NULL;
    DEFER(attestation_free) struct attestation seen = {0};
    TRY(connect_and_prove(options, &client, &seen, err));
    TRY(pins_check(&trust->pins, &seen.pins, err));
    TRY(client_entrust(client, options->token, err));
    *out = TAKE(client);
    return OK;
}
