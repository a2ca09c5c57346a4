#include "endpoint.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#define TWENTY_YEARS_S (20L * 365 * 86400)

static void extend(X509 *cert, X509 *issuer, int nid, const char *value) {
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, cert, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    MUST(extension && X509_add_ext(cert, extension, -1));
    X509_EXTENSION_free(extension);
}

static X509 *draft(const char *name, EVP_PKEY *key, X509 *issuer) {
    X509 *cert = X509_new();
    MUST(cert && key && X509_set_version(cert, X509_VERSION_3) && X509_set_pubkey(cert, key) &&
         ASN1_INTEGER_set(X509_get_serialNumber(cert), issuer ? 2 : 1) &&
         X509_NAME_add_entry_by_txt(X509_get_subject_name(cert), "CN", MBSTRING_ASC, (const void *)name, -1, -1, 0) &&
         X509_set_issuer_name(cert, X509_get_subject_name(issuer ? issuer : cert)) &&
         X509_gmtime_adj(X509_getm_notBefore(cert), -86400) &&
         X509_gmtime_adj(X509_getm_notAfter(cert), TWENTY_YEARS_S));
    extend(cert, cert, NID_subject_key_identifier, "hash");
    extend(cert, issuer ? issuer : cert, NID_authority_key_identifier, "keyid:always");
    return cert;
}

static void keep(X509 *cert, EVP_PKEY *key, struct parcel *cert_der, struct parcel *key_der) {
    cert_der->len = (size_t)i2d_X509(cert, &(uint8_t *){cert_der->bytes});
    key_der->len = (size_t)i2d_PrivateKey(key, &(uint8_t *){key_der->bytes});
}

void endpoints_issue_certificates(void) {
    EVP_PKEY *ca_key = EVP_EC_gen("P-256");
    X509 *ca = draft("Simulated CA", ca_key, NULL);
    extend(ca, ca, NID_basic_constraints, "critical,CA:TRUE");
    extend(ca, ca, NID_key_usage, "critical,keyCertSign");
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *cert = draft(UPSTREAM_NAME, key, ca);
    extend(cert, ca, NID_subject_alt_name, "DNS:" UPSTREAM_NAME);
    MUST(X509_sign(ca, ca_key, EVP_sha256()) && X509_sign(cert, ca_key, EVP_sha256()));
    keep(ca, ca_key, &world->ca_cert, &world->ca_key);
    keep(cert, key, &world->upstream_cert, &world->upstream_key);
}

// It has a library context of its own, so that endpoints neither fill nor suffer from the enclave's caches.
static SSL_CTX *context_for(bool is_client) {
    static OSSL_LIB_CTX *library;
    static SSL_CTX *contexts[2];
    if (contexts[is_client]) {
        return contexts[is_client];
    }
    library = library ? library : OSSL_LIB_CTX_new();
    SSL_CTX *context = contexts[is_client] = SSL_CTX_new_ex(library, NULL, TLS_method());
    MUST(context);
    const struct parcel *cert = &world->upstream_cert;
    const struct parcel *key = &world->upstream_key;
    MUST(is_client || (SSL_CTX_use_certificate_ASN1(context, (int)cert->len, cert->bytes) &&
                       SSL_CTX_use_PrivateKey_ASN1(EVP_PKEY_EC, context, key->bytes, (long)key->len)));
    return context;
}

// A client does not check the enclave's leaf: this host has no keys with which to pass for it.
void endpoint_init(struct endpoint *peer, bool is_client) {
    *peer = (struct endpoint){.tls = SSL_new(context_for(is_client)),
                              .from_host = BIO_new(BIO_s_mem()),
                              .to_host = BIO_new(BIO_s_mem()),
                              .unsent = buf_unlimited(),
                              .body = buf_unlimited()};
    MUST(peer->tls && peer->from_host && peer->to_host);
    SSL_set_bio(peer->tls, peer->from_host, peer->to_host);
    (is_client ? SSL_set_connect_state : SSL_set_accept_state)(peer->tls);
    (is_client ? http_parser_init_response : http_parser_init_request)(&peer->parser);
}

void endpoint_free(struct endpoint *peer) {
    SSL_free(peer->tls);
    http_parser_free(&peer->parser);
    buf_free(&peer->unsent);
    buf_free(&peer->body);
}

// TLS vouches for these bytes, so no lie of the host's excuses a fault in them.
static void parse(struct endpoint *peer, struct slice bytes) {
    struct http_event event = {.kind = HTTP_GOT_HEAD};
    while (!peer->is_whole && event.kind != HTTP_NEED_INPUT) {
        struct err err;
        if (failed(http_parser_feed(&peer->parser, &bytes, &event, &err))) {
            violation("the enclave sent malformed HTTP: %s", err.message);
        }
        peer->has_head |= event.kind == HTTP_GOT_HEAD;
        peer->is_whole = event.kind == HTTP_GOT_END;
        buf_put(&peer->body, event.kind == HTTP_GOT_BODY ? event.body : SLICE(""));
    }
    if (bytes.len) {
        violation("the enclave sent bytes after the end of a message: %s", PRINTABLE(bytes));
    }
}

bool endpoint_run(struct endpoint *peer) {
    static uint8_t plain[16 * KIB];
    bool has_moved = false;
    while (!peer->is_broken) {
        size_t len = 0;
        ERR_clear_error();
        if (!SSL_read_ex(peer->tls, plain, sizeof plain, &len)) {
            peer->is_broken = SSL_get_error(peer->tls, 0) != SSL_ERROR_WANT_READ;
            break;
        }
        parse(peer, slice_new(plain, len));
        has_moved = true;
    }
    if (!peer->is_broken && peer->unsent.len && SSL_is_init_finished(peer->tls)) {
        MUST(SSL_write(peer->tls, peer->unsent.data, (int)peer->unsent.len) > 0);
        buf_clear(&peer->unsent);
        has_moved = true;
    }
    ERR_clear_error();
    return has_moved;
}

void endpoint_next_message(struct endpoint *peer) {
    http_parser_next(&peer->parser);
    buf_clear(&peer->body);
    peer->has_head = peer->is_whole = false;
}
