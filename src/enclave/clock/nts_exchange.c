#include "enclave/clock/nts_exchange.h"

#include "enclave/clock/nts_records.h"
#include "enclave/net/roots.h"
#include "enclave/net/tls.h"
#include "enclave/task/task.h"

#include <openssl/x509v3.h>

#define PROTOCOL "ntske/1"
#define EXPORTER_LABEL "EXPORTER-network-time-security"
#define SECONDS_PER_DAY 86400

DEFINE_FREEP(ASN1_TIME, ASN1_TIME_free)

struct link {
    struct socket *socket;
    SSL *tls;
};

static SSL_CTX *context;

static result parse_roots(struct slice roots, X509_STORE *store, struct err *err) {
    for (size_t count = 0; roots.len; count++) {
        REQUIRE(count < NTS_ROOTS_MAX, err, ERR_LIMIT,
                "more than the limit of %d certificates; leave the flag out to trust the system's", NTS_ROOTS_MAX);
        const uint8_t *end = roots.data;
        X509 *certificate = d2i_X509(NULL, &end, (long)roots.len);
        REQUIRE(certificate, err, ERR_MALFORMED, "a root is not a certificate in DER");
        X509_free(certificate);
        TRY(roots_add(store, slice_take_up_to(&roots, (size_t)(end - roots.data)), err));
    }
    return OK;
}

result nts_exchange_init(struct slice roots, struct err *err) {
    TRY(tls_context_new(TLS_client_method(), &context, err));
    if (roots.len) {
        TRY_CTX(parse_roots(roots, SSL_CTX_get_cert_store(context), err), err, "--time-ca");
    } else {
        SSL_CTX_set1_cert_store(context, roots_operator_store());
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM *checks = SSL_CTX_get0_param(context);
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    struct slice protocols = SLICE("\x07" PROTOCOL);
    if (!X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME) ||
        !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        SSL_CTX_set_alpn_protos(context, protocols.data, (unsigned)protocols.len) != 0) {
        return crypto_failure(ERR_INTERNAL, "cannot set up TLS for time servers", err);
    }
    return OK;
}

static void link_close(struct link *link) {
    if (link->tls) {
        tls_close(link->tls);
        SSL_free(link->tls);
    }
    if (link->socket) {
        socket_free(link->socket);
    }
}

static result go_on(struct link *link, enum tls_progress progress, struct err *err) {
    return progress == TLS_BLOCKED ? socket_wait(link->socket, NO_DEADLINE, err) : task_step(0, err);
}

static result link_open(struct link *link, const struct authority *server, struct err *err) {
    TRY(socket_connect(server->host, server->port, true, 2 * NTS_EXCHANGE_MAX_NS, &link->socket, err));
    TRY(socket_await_connection(link->socket, err));
    TRY(tls_new(context, link->socket, &link->tls, err));
    TRY(tls_expect_server(link->tls, server, err));
    SSL_set_connect_state(link->tls);
    for (enum tls_progress progress = TLS_AGAIN; progress != TLS_DONE;) {
        TRY(tls_handshake(link->tls, &progress, err));
        TRY(go_on(link, progress, err));
    }
    const uint8_t *protocol = NULL;
    unsigned len = 0;
    SSL_get0_alpn_selected(link->tls, &protocol, &len);
    REQUIRE(slice_is(slice_new(protocol, len), PROTOCOL), err, ERR_TLS, "the server speaks TLS, but not NTS");
    return OK;
}

static bool date_ns(const ASN1_TIME *date, uint64_t *out) {
    DEFER(ASN1_TIME_freep) ASN1_TIME *epoch = ASN1_TIME_set(NULL, 0);
    int days = 0;
    int seconds = 0;
    if (!epoch || !ASN1_TIME_diff(&days, &seconds, epoch, date)) {
        return false;
    }
    int64_t total = (int64_t)days * SECONDS_PER_DAY + seconds;
    *out = total < 0 ? 0 : min_u64((uint64_t)total, UINT64_MAX / NS_PER_S) * NS_PER_S;
    return true;
}

static result read_validity(const SSL *tls, struct validity *out, struct err *err) {
    const STACK_OF(X509) *chain = SSL_get0_verified_chain(tls);
    REQUIRE(sk_X509_num(chain) > 0 && SSL_get_verify_result(tls) == X509_V_OK, err, ERR_TLS,
            "the server showed no trusted certificate");
    *out = (struct validity){0, UINT64_MAX};
    for (int i = 0; i < sk_X509_num(chain); i++) {
        struct validity own;
        REQUIRE(date_ns(X509_get0_notBefore(sk_X509_value(chain, i)), &own.from_ns) &&
                    date_ns(X509_get0_notAfter(sk_X509_value(chain, i)), &own.until_ns),
                err, ERR_TLS, "a certificate has a date that is not valid");
        *out = (struct validity){max_u64(out->from_ns, own.from_ns), min_u64(out->until_ns, own.until_ns)};
    }
    return OK;
}

static result ask(struct link *link, struct buf *response, struct err *err) {
    enum tls_progress progress = TLS_AGAIN;
    for (struct slice request = nts_records_request(); request.len;) {
        TRY(tls_write(link->tls, &request, &progress, err));
        TRY(go_on(link, progress, err));
    }
    DEFER(buf_free) struct buf record = buf_with_limit(TLS_RECORD_BYTES);
    while (!nts_records_are_complete(buf_slice(response))) {
        TRY(tls_read(link->tls, &record, &progress, err));
        REQUIRE(progress != TLS_CLOSED, err, ERR_CLOSED, "the response is cut short");
        buf_put(response, buf_slice(&record));
        TRY(buf_finish(response, "the response", err));
        task_spend(response->len);
        TRY(go_on(link, progress, err));
    }
    return OK;
}

static result export_key(SSL *tls, bool is_from_server, struct key *out, struct err *err) {
    struct slice purpose = nts_records_key_context(is_from_server);
    if (SSL_export_keying_material(tls, out->bytes, sizeof out->bytes, EXPORTER_LABEL, sizeof EXPORTER_LABEL - 1,
                                   purpose.data, purpose.len, 1) != 1) {
        return crypto_failure(ERR_INTERNAL, "cannot export a key", err);
    }
    return OK;
}

result nts_exchange_run(const struct authority *server, struct nts_session *session, struct validity *validity,
                        struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.deadline_ns = task_now_ns() + NTS_EXCHANGE_MAX_NS});
    DEFER(link_close) struct link link = {0};
    DEFER(buf_free) struct buf response = buf_with_limit(NTS_RESPONSE_MAX_BYTES);
    session->cookie_count = 0;
    TRY(link_open(&link, server, err));
    TRY(read_validity(link.tls, validity, err));
    TRY(ask(&link, &response, err));
    TRY(export_key(link.tls, false, &session->to_server, err));
    TRY(export_key(link.tls, true, &session->from_server, err));
    result parsed = nts_records_parse(buf_slice(&response), server, session, err);
    if (failed(parsed)) {
        session->cookie_count = 0;
    }
    return parsed;
}
