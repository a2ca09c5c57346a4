#include "enclave/egress/connection.h"

#include "enclave/attest/peer_policy.h"
#include "enclave/clock/clock.h"
#include "enclave/memory/heap.h"
#include "enclave/net/roots.h"
#include "enclave/task/task.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

#define CERTIFICATE_COST_NS TASK_SLICE_NS
// How many bytes of a server's certificates TLS_CONNECTION_BYTES allows for.
#define CERTIFICATES_INCLUDED_BYTES (4 * KIB)

DEFINE_FREEP(SSL_SESSION, SSL_SESSION_free)

static SSL_CTX *context;

result connection_init(struct slice roots, struct err *err) {
    X509_STORE *store = NULL;
    TRY(tls_context_new(TLS_client_method(), &context, err));
    TRY(roots_of_operator(roots, &store, err));
    SSL_CTX_set_cert_store(context, store);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM *checks = SSL_CTX_get0_param(context);
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    // A root is whatever the operator or the request says it is, and need not be self-signed.
    if (!X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN) ||
        !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION)) {
        return crypto_failure(ERR_INTERNAL, "cannot set up outbound TLS", err);
    }
    return OK;
}

result destination_set_trust(struct destination *destination, const struct trust *trust, struct err *err) {
    destination->policy = trust->policy ? trust->policy->digest : (struct digest){0};
    destination->roots = (struct digest){0};
    if (!trust->has_own_roots) {
        return OK;
    }
    DEFER(hasher_free) struct hasher hasher = {0};
    TRY(hasher_begin(&hasher, err));
    for (size_t i = 0; i < trust->root_count; i++) {
        struct slice root = trust->roots[i];
        REQUIRE(root.len <= ROOT_MAX_BYTES, err, ERR_LIMIT, "ca-roots-der[%zu] is larger than the limit of %zu bytes",
                i, ROOT_MAX_BYTES);
        hasher_put(&hasher, SLICE_OF(root.len));
        hasher_put(&hasher, root);
        TRY(task_step(crypto_cost_ns(root.len), err));
    }
    destination->roots = hasher_end(&hasher);
    return OK;
}

bool destination_equal(const struct destination *a, const struct destination *b) {
    return a->authority.port == b->authority.port && strcmp(a->authority.host, b->authority.host) == 0 &&
           a->may_be_private == b->may_be_private && digest_equal(&a->roots, &b->roots) &&
           digest_equal(&a->policy, &b->policy) && digest_equal(&a->identity, &b->identity);
}

void session_free(struct session *session) {
    buf_free(&session->der);
}

void offer_free(struct offer *offer) {
    session_free(&offer->session);
    leaf_free(&offer->leaf);
    credential_dropp(&offer->credential);
}

static result charge_for(struct connection *connection, size_t certificate_bytes, struct err *err) {
    size_t excess = certificate_bytes - min_u64(certificate_bytes, CERTIFICATES_INCLUDED_BYTES);
    connection->footprint_bytes = TLS_CONNECTION_BYTES + TLS_CERTIFICATE_GROWTH * excess;
    return connection_charge(connection, err);
}

result connection_charge(struct connection *connection, struct err *err) {
    charge_end(&connection->charge);
    TRY_CTX(charge_begin(&connection->charge, heap_account(), connection->footprint_bytes, err), err,
            "not enough memory for a connection");
    return OK;
}

void connection_refund(struct connection *connection) {
    charge_end(&connection->charge);
    socket_set_account(connection->stream.socket, NULL);
}

static result parse_roots(const struct trust *trust, struct charge *charge, X509_STORE **out, struct err *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < trust->root_count; i++) {
        bytes += TLS_CERTIFICATE_GROWTH * trust->roots[i].len;
    }
    TRY_CTX(charge_begin(charge, heap_account(), bytes, err), err, "not enough memory for ca-roots-der");
    *out = X509_STORE_new();
    REQUIRE_MEMORY(*out, err);
    for (size_t i = 0; i < trust->root_count; i++) {
        TRY_CTX(roots_add(*out, trust->roots[i], err), err, "ca-roots-der[%zu]", i);
        TRY(task_step(CERTIFICATE_COST_NS, err));
    }
    return OK;
}

static result set_checks(SSL *tls, const struct authority *authority, X509_STORE *own_roots, struct err *err) {
    TRY(clock_check(err));
    X509_VERIFY_PARAM_set_time(SSL_get0_param(tls), (time_t)(clock_wall_ns() / NS_PER_S));
    TRY(tls_expect_server(tls, authority, err));
    if (own_roots && !SSL_set1_verify_cert_store(tls, own_roots)) {
        return crypto_failure(ERR_MEMORY, "cannot start TLS", err);
    }
    return OK;
}

// The quote says who the server is, so the name in its certificate does not matter.
static result prepare_to_attest(SSL *tls, const struct leaf *own, struct err *err) {
    X509_VERIFY_PARAM *checks = SSL_get0_param(tls);
    bool is_set = X509_VERIFY_PARAM_set1_host(checks, NULL, 0) && X509_VERIFY_PARAM_set1_ip(checks, NULL, 0) &&
                  SSL_set_min_proto_version(tls, TLS1_3_VERSION) &&
                  (!own->cert || SSL_use_cert_and_key(tls, own->cert, own->key, NULL, 1));
    return is_set ? OK : crypto_failure(ERR_MEMORY, "cannot start TLS", err);
}

static result offer_session(SSL *tls, const struct session *session, struct err *err) {
    if (!session->der.len) {
        return OK;
    }
    const uint8_t *der = session->der.data;
    DEFER(SSL_SESSION_freep) SSL_SESSION *parsed = d2i_SSL_SESSION(NULL, &der, (long)session->der.len);
    if (!parsed || !SSL_set_session(tls, parsed)) {
        ERR_clear_error();  // A full handshake does as well.
    }
    return task_step(CERTIFICATE_COST_NS, err);
}

static result shake_hands(struct connection *connection, struct err *err) {
    SSL *tls = connection->stream.tls;
    SSL_set_connect_state(tls);
    for (;;) {
        enum tls_progress progress = TLS_BLOCKED;
        TRY(tls_handshake(tls, &progress, err));
        TRY(charge_for(connection, BIO_number_read(SSL_get_rbio(tls)), err));
        TRY(progress == TLS_BLOCKED ? socket_wait(connection->stream.socket, NO_DEADLINE, err) : task_step(0, err));
        if (progress == TLS_DONE) {
            return OK;
        }
    }
}

static void empty_chain(STACK_OF(X509) * chain) {
    while (sk_X509_num(chain) > 0) {
        X509_free(sk_X509_pop(chain));
    }
}

// OpenSSL would keep the roots and both chains for as long as the connection. Only the server's own certificate stays.
static result forget_certificates(struct connection *connection, struct err *err) {
    SSL *tls = connection->stream.tls;
    SSL_set0_verify_cert_store(tls, NULL);
    empty_chain(SSL_get_peer_cert_chain(tls));
    empty_chain(SSL_get0_verified_chain(tls));
    int kept_bytes = i2d_X509(SSL_get0_peer_certificate(tls), NULL);
    REQUIRE(kept_bytes > 0 && SSL_get_verify_result(tls) == X509_V_OK, err, ERR_TLS,
            "the server showed no trusted certificate");
    return charge_for(connection, (size_t)kept_bytes, err);
}

result connection_open(struct connection *connection, const struct destination *destination, const struct trust *trust,
                       const struct offer *offer, uint64_t lifetime_ns, struct err *err) {
    struct http_stream *stream = &connection->stream;
    const struct authority *authority = &destination->authority;
    DEFER(charge_end) struct charge roots_charge = {0};
    DEFER(X509_STORE_freep) X509_STORE *own_roots = NULL;
    if (trust->has_own_roots) {
        TRY(parse_roots(trust, &roots_charge, &own_roots, err));
    }
    TRY(charge_for(connection, 0, err));
    TRY(socket_connect(authority->host, authority->port, destination->may_be_private, lifetime_ns, &stream->socket,
                       err));
    TRY(socket_await_connection(stream->socket, err));

    TRY(tls_new(context, stream->socket, &stream->tls, err));
    TRY(set_checks(stream->tls, authority, own_roots, err));
    TRY(trust->policy ? prepare_to_attest(stream->tls, &offer->leaf, err)
                      : offer_session(stream->tls, &offer->session, err));
    TRY(offer->credential ? credential_present(offer->credential, stream->tls, err) : OK);
    TRY_CTX(shake_hands(connection, err), err, "the TLS handshake failed");
    connection->verified_ns = SSL_session_reused(stream->tls) ? offer->session.verified_ns : task_now_ns();
    http_parser_init_response(&stream->parser);
    return forget_certificates(connection, err);
}

void connection_close(struct connection *connection) {
    http_stream_free(&connection->stream);
    charge_end(&connection->charge);
}

bool connection_save_session(const struct connection *connection, struct session *out) {
    const SSL_SESSION *session = SSL_get0_session(connection->stream.tls);
    int len = session && SSL_SESSION_is_resumable(session) ? i2d_SSL_SESSION(session, NULL) : 0;
    *out = (struct session){buf_with_limit(SESSION_MAX_BYTES), connection->verified_ns};
    uint8_t *der = len > 0 ? buf_extend(&out->der, (size_t)len) : NULL;
    return der && i2d_SSL_SESSION(session, &der) == len;
}
