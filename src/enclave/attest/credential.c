#include "enclave/attest/credential.h"

#include "attest/fields.h"
#include "enclave/clock/clock.h"
#include "enclave/net/key_check.h"
#include "enclave/net/roots.h"
#include "enclave/net/tls.h"
#include "enclave/task/task.h"
#include "wire/json_write.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#define DER_SEQUENCE (V_ASN1_CONSTRUCTED | V_ASN1_SEQUENCE)
// A parsed key, with what OpenSSL keeps from its first signature, and the records of whoever lists the credential.
#define KEY_FOOTPRINT_BYTES (16 * KIB)
// What TLS asks of each certificate at the security level of net/tls.c.
#define SECURITY_MIN_BITS 112
#define NAME_SHOWN_BYTES 256

struct credential {
    struct buf chain_der;
    struct buf key_der;
    X509 *leaf;
    STACK_OF(X509) * issuers;
    EVP_PKEY *key;
    struct digest id;
    struct charge charge;
    size_t references;
};

DEFINE_FREEP(BIO, BIO_free)

static result add_key(struct credential *credential, struct slice der, struct err *err) {
    REQUIRE(!credential->key_der.len, err, ERR_MALFORMED, "there is more than one private key");
    buf_put(&credential->key_der, der);
    return buf_finish(&credential->key_der, "the private key", err);
}

static result add_certificate(struct credential *credential, struct slice der, struct err *err) {
    size_t number = credential->leaf ? (size_t)sk_X509_num(credential->issuers) + 2 : 1;
    REQUIRE(number <= CREDENTIAL_CERTIFICATES_MAX, err, ERR_LIMIT, "the chain is longer than the limit of %d",
            CREDENTIAL_CERTIFICATES_MAX);
    buf_put(&credential->chain_der, der);
    TRY(buf_finish(&credential->chain_der, "the chain", err));
    const uint8_t *end = der.data;
    X509 *certificate = d2i_X509(NULL, &end, (long)der.len);
    ERR_clear_error();
    REQUIRE(certificate, err, ERR_MALFORMED, "certificate %zu is damaged, or is a key with a password", number);
    if (!credential->leaf) {
        credential->leaf = certificate;
    } else if (!sk_X509_push(credential->issuers, certificate)) {
        X509_free(certificate);
        return FAIL(err, ERR_MEMORY, "out of memory");
    }
    return task_step(TASK_SLICE_NS, err);
}

// Every form of private key starts with a version number, and a certificate with a sequence.
static result add_der(struct credential *credential, struct slice der, struct err *err) {
    while (der.len) {
        struct slice whole;
        struct slice contents;
        REQUIRE(der_take_element(&der, &whole, &contents) && contents.len, err, ERR_MALFORMED,
                "a certificate or the key is damaged or cut short");
        TRY(contents.data[0] == V_ASN1_INTEGER ? add_key(credential, whole, err)
                                               : add_certificate(credential, whole, err));
    }
    return OK;
}

static result add_block(struct credential *credential, struct slice label, const char *header, struct slice der,
                        struct err *err) {
    REQUIRE(!*header && !slice_is(label, PEM_STRING_PKCS8), err, ERR_MALFORMED,
            "the private key has a password; remove it with `openssl pkey`");
    bool is_wanted = slice_is(label, PEM_STRING_X509) || slice_skip_suffix(&label, "PRIVATE KEY");
    return is_wanted ? add_der(credential, der, err) : task_step(crypto_cost_ns(der.len), err);
}

static result add_pem(struct credential *credential, struct slice text, struct err *err) {
    DEFER(BIO_freep) BIO *pem = BIO_new_mem_buf(text.data, (int)text.len);
    REQUIRE_MEMORY(pem, err);
    for (;;) {
        DEFER(freep) char *label = NULL;
        DEFER(freep) char *header = NULL;
        DEFER(freep) uint8_t *der = NULL;
        long len = 0;
        bool has_block = PEM_read_bio(pem, &label, &header, &der, &len);
        bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
        ERR_clear_error();
        if (!has_block) {
            REQUIRE(is_at_end, err, ERR_MALFORMED, "a PEM block is damaged or cut short");
            return OK;
        }
        TRY(add_block(credential, slice_from_text(label), header, slice_new(der, (size_t)len), err));
    }
}

static bool is_strong(X509 *certificate) {
    int signature_bits = 0;
    const EVP_PKEY *key = X509_get0_pubkey(certificate);
    return key && EVP_PKEY_get_security_bits(key) >= SECURITY_MIN_BITS &&
           (X509_get_extension_flags(certificate) & EXFLAG_SS ||
            (X509_get_signature_info(certificate, NULL, NULL, &signature_bits, NULL) &&
             signature_bits >= SECURITY_MIN_BITS));
}

// By names and key identifiers. The signatures are for the peer to check: an issuer's key could make that slow.
static result check_chain(const struct credential *credential, struct err *err) {
    X509 *certificate = credential->leaf;
    for (int i = 0; certificate; i++) {
        X509 *next = sk_X509_value(credential->issuers, i);
        bool is_issued = !next || X509_check_issued(next, certificate) == X509_V_OK;
        bool is_allowed = is_strong(certificate);
        ERR_clear_error();
        REQUIRE(is_issued, err, ERR_MALFORMED,
                "certificate %d was not issued by certificate %d; give your own first, and then each one's issuer",
                i + 1, i + 2);
        REQUIRE(is_allowed, err, ERR_UNSUPPORTED, "certificate %d has a key or a signature that is too weak", i + 1);
        certificate = next;
        TRY(task_step(TASK_SLICE_NS / 4, err));
    }
    return OK;
}

result credential_parse(struct slice bundle, struct account *account, struct credential **out, struct err *err) {
    DEFER(credential_dropp) struct credential *credential = malloc(sizeof *credential);
    REQUIRE_MEMORY(credential, err);
    *credential =
        (struct credential){buf_with_limit(CREDENTIAL_CHAIN_MAX_BYTES), buf_with_limit(CREDENTIAL_KEY_MAX_BYTES),
                            .issuers = sk_X509_new_null(), .references = 1};
    REQUIRE_MEMORY(credential->issuers, err);
    if (bundle.len) {
        TRY(bundle.data[0] == DER_SEQUENCE ? add_der(credential, bundle, err) : add_pem(credential, bundle, err));
    }
    REQUIRE(credential->leaf, err, ERR_MALFORMED, "there is no certificate; send the chain and its key, in PEM or DER");
    REQUIRE(credential->key_der.len, err, ERR_MALFORMED, "there is no private key beside the certificates");
    TRY(key_read_for(credential->leaf, buf_slice(&credential->key_der), &credential->key, err));
    TRY(check_chain(credential, err));
    TRY(crypto_hash(buf_slice(&credential->chain_der), &credential->id, err));
    credential->charge =
        (struct charge){account, KEY_FOOTPRINT_BYTES + TLS_CERTIFICATE_GROWTH * credential->chain_der.len};
    account_force(account, credential->charge.bytes);
    *out = TAKE(credential);
    return OK;
}

struct credential *credential_hold(struct credential *credential) {
    credential->references++;
    return credential;
}

void credential_drop(struct credential *credential) {
    if (--credential->references) {
        return;
    }
    buf_free(&credential->chain_der);
    buf_free(&credential->key_der);
    X509_free(credential->leaf);
    sk_X509_pop_free(credential->issuers, X509_free);
    EVP_PKEY_free(credential->key);
    charge_end(&credential->charge);
    free(credential);
}

// 0 if it cannot be read.
static uint64_t expiry_s(const X509 *certificate) {
    uint64_t time_s = 0;
    return utc_from_asn1(X509_get0_notAfter(certificate), &time_s) ? time_s : 0;
}

static bool has_expired(const struct credential *credential) {
    return expiry_s(credential->leaf) < clock_wall_ns() / NS_PER_S;
}

result credential_check_new(const struct credential *credential, const char *server_name, struct err *err) {
    X509 *leaf = credential->leaf;
    unsigned flags = X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT;
    bool has_name = !server_name || X509_check_host(leaf, server_name, 0, flags, NULL) == 1;
    ERR_clear_error();
    REQUIRE(has_name, err, ERR_MALFORMED, "the certificate is not for '%s': none of its alternative names matches",
            server_name);
    REQUIRE(X509_get_extended_key_usage(leaf) & (server_name ? XKU_SSL_SERVER : XKU_SSL_CLIENT), err, ERR_MALFORMED,
            "the certificate's extended key usage lacks %s", server_name ? "serverAuth" : "clientAuth");
    REQUIRE(!has_expired(credential), err, ERR_MALFORMED, "the certificate has expired");
    // It has been charged already, so this asks whether that has used up the room.
    return account_check(credential->charge.account, 1, err);
}

const struct digest *credential_id(const struct credential *credential) {
    return &credential->id;
}

result credential_present(const struct credential *credential, SSL *tls, struct err *err) {
    // Even an empty list of issuers keeps OpenSSL from sending the context's own.
    return SSL_use_cert_and_key(tls, credential->leaf, credential->key, credential->issuers, 1)
               ? OK
               : crypto_failure(ERR_TLS, "cannot use the app's certificate", err);
}

void credential_put(const struct credential *credential, struct buf *out) {
    buf_put(out, buf_slice(&credential->key_der));
    buf_put(out, buf_slice(&credential->chain_der));
}

static void put_name(struct buf *out, const char *key, const X509_NAME *name) {
    char text[NAME_SHOWN_BYTES] = "";
    json_member_text(out, key, X509_NAME_oneline(name, text, sizeof text) ? text : "");
}

void credential_put_json(const struct credential *credential, struct buf *out) {
    struct digest fingerprint = {0};
    X509_digest(credential->leaf, EVP_sha256(), fingerprint.bytes, NULL);
    json_open(out, '{');
    put_name(out, "subject", X509_get_subject_name(credential->leaf));
    put_name(out, "issuer", X509_get_issuer_name(credential->leaf));
    json_key(out, "sha256");
    json_hex(out, SLICE_OF(fingerprint));
    json_member_text(out, "key_type", EVP_PKEY_get0_type_name(credential->key));
    json_member_u64(out, "key_bits", (uint64_t)EVP_PKEY_get_bits(credential->key));
    json_member_u64(out, "expires", expiry_s(credential->leaf));
    json_member_bool(out, "expired", has_expired(credential));
    json_close(out, '}');
    ERR_clear_error();
}
