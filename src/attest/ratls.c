#include "attest/ratls.h"

#include "attest/ecdsa.h"
#include "attest/fields.h"

#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <stdio.h>
#include <string.h>

#define SERVER_LABEL "EXPORTER-privasys-ratls-attest-v2"
#define CLIENT_LABEL SERVER_LABEL "-client"
#define EXPORTED_BYTES 32
#define CLOCK_SKEW_MAX_S ((uint64_t)5 * 60)
#define QUOTE_AGE_MAX_S ((uint64_t)24 * 3600)

DEFINE_FREEP(ASN1_OBJECT, ASN1_OBJECT_free)

bool ratls_claim(const X509 *leaf, const char *oid, struct slice *out) {
    *out = (struct slice){0};
    DEFER(ASN1_OBJECT_freep) ASN1_OBJECT *object = OBJ_txt2obj(oid, 1);
    int index = object ? X509_get_ext_by_OBJ(leaf, object, -1) : -1;
    if (index < 0 || X509_get_ext_by_OBJ(leaf, object, index) >= 0) {
        return false;
    }
    const ASN1_OCTET_STRING *value = X509_EXTENSION_get_data(X509_get_ext(leaf, index));
    *out = slice_new(ASN1_STRING_get0_data(value), (size_t)ASN1_STRING_length(value));
    return true;
}

result ratls_key_hash(const X509 *leaf, uint8_t out[RATLS_HASH_BYTES], struct err *err) {
    uint8_t *der = NULL;
    int len = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(leaf), &der);
    REQUIRE(len > 0, err, ERR_MALFORMED, "the certificate's key cannot be read");
    result outcome = digest_pair(EVP_sha256(), slice_new(der, (size_t)len), SLICE(""), out, err);
    OPENSSL_free(der);
    return outcome;
}

void ratls_format_time(uint64_t now_s, char out[RATLS_TIME_BYTES + 1]) {
    (void)snprintf(out, RATLS_TIME_BYTES + 1, "%.16sZ", utc_format(now_s).text);
}

result ratls_bind_time(const uint8_t key_hash[RATLS_HASH_BYTES], const char *quote_time,
                       uint8_t out[QUOTE_REPORT_DATA_BYTES], struct err *err) {
    return digest_pair(EVP_sha512(), slice_new(key_hash, RATLS_HASH_BYTES), slice_from_text(quote_time), out, err);
}

result ratls_bind_connection(const uint8_t key_hash[RATLS_HASH_BYTES], SSL *connection, enum ratls_mode mode,
                             const uint8_t context[RATLS_CONTEXT_BYTES], uint8_t out[QUOTE_REPORT_DATA_BYTES],
                             struct err *err) {
    ASSERT(mode != RATLS_DETERMINISTIC);
    // Before TLS 1.3, two connections could be steered to the same exported secret (RFC 7627, 1).
    REQUIRE(SSL_version(connection) == TLS1_3_VERSION, err, ERR_TLS, "attestation needs TLS 1.3");
    const char *label = mode == RATLS_PRESENT ? CLIENT_LABEL : SERVER_LABEL;
    uint8_t binding[RATLS_CONTEXT_BYTES + EXPORTED_BYTES];
    memcpy(binding, context, RATLS_CONTEXT_BYTES);
    REQUIRE(SSL_export_keying_material(connection, binding + RATLS_CONTEXT_BYTES, EXPORTED_BYTES, label, strlen(label),
                                       context, RATLS_CONTEXT_BYTES, 1) == 1,
            err, ERR_TLS, "cannot export a secret from the connection");
    return digest_pair(EVP_sha512(), slice_new(key_hash, RATLS_HASH_BYTES), SLICE_OF(binding), out, err);
}

static result check_time(const char *quote_time, uint64_t now_s, struct err *err) {
    uint64_t made_s = 0;
    REQUIRE(utc_parse(slice_from_text(quote_time), &made_s), err, ERR_MALFORMED, "quote_time is not a time");
    REQUIRE(made_s <= now_s + CLOCK_SKEW_MAX_S && now_s <= made_s + QUOTE_AGE_MAX_S + CLOCK_SKEW_MAX_S, err, ERR_DENIED,
            "the quote is dated %s, but it is %s here", quote_time, utc_format(now_s).text);
    return OK;
}

result ratls_check_binding(const struct ratls_message *evidence, SSL *connection, enum ratls_mode mode,
                           const uint8_t context[RATLS_CONTEXT_BYTES], uint64_t now_s, struct quote *out,
                           struct err *err) {
    REQUIRE(evidence->mode == mode, err, ERR_DENIED, "the quote was made in another mode than the one asked for");
    TRY(quote_parse(buf_slice(&evidence->quote), out, err));
    REQUIRE(out->tee == evidence->tee, err, ERR_MALFORMED, "the quote is from %s, but is said to be from %s",
            tee_name(out->tee), tee_name(evidence->tee));
    TRY(check_time(evidence->quote_time, now_s, err));
    const X509 *leaf = SSL_get0_peer_certificate(connection);
    REQUIRE(leaf, err, ERR_DENIED, "the peer showed no certificate");
    uint8_t key_hash[RATLS_HASH_BYTES];
    uint8_t expected[QUOTE_REPORT_DATA_BYTES];
    TRY(ratls_key_hash(leaf, key_hash, err));
    TRY(mode == RATLS_DETERMINISTIC ? ratls_bind_time(key_hash, evidence->quote_time, expected, err)
                                    : ratls_bind_connection(key_hash, connection, mode, context, expected, err));
    REQUIRE(slice_equal(out->report_data, SLICE_OF(expected)), err, ERR_DENIED,
            "the quote was not made for this connection: someone may be relaying it");
    return OK;
}
