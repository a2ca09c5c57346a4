#include "host/authority.h"

#include "local/certs.h"
#include "local/file.h"

#include <inttypes.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#define VALID_DAYS (20 * 365)
// For clients whose clocks are behind.
#define BACKDATED_DAYS 2
// What TLS is set to require of every certificate in a chain.
#define KEY_MIN_SECURITY_BITS 112

DEFINE_FREEP(X509_EXTENSION, X509_EXTENSION_free)

// Strict verifiers ask all of these of a CA (RFC 5280, 4.2.1).
static const struct {
    int nid;
    const char *value;
} extensions[] = {
    {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
    {NID_key_usage, "critical,keyCertSign,cRLSign"},
    {NID_subject_key_identifier, "hash"},
    {NID_authority_key_identifier, "keyid:always"},
};

static struct slice bio_contents(BIO *bio) {
    char *data = NULL;
    long len = BIO_get_mem_data(bio, &data);
    return slice_new(data, (size_t)len);
}

static result make_key(const char *path, struct err *err) {
    DEFER(EVP_PKEY_freep) EVP_PKEY *key = EVP_EC_gen("P-256");
    DEFER(BIO_freep) BIO *pem = BIO_new(BIO_s_secmem());
    REQUIRE(key && pem && PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL), err, ERR_INTERNAL,
            "cannot make the CA's key");
    return file_create(path, bio_contents(pem), FILE_MODE_SECRET, err);
}

// The name is unique, so that one trust store can hold the CAs of several servers.
static bool set_identity(X509 *cert) {
    uint64_t serial = 0;
    if (RAND_bytes((uint8_t *)&serial, sizeof serial) != 1) {
        return false;
    }
    char text[sizeof "Cloister CA " + 2 * sizeof serial];
    (void)snprintf(text, sizeof text, "Cloister CA %016" PRIx64, serial);
    X509_NAME *name = X509_get_subject_name(cert);
    return ASN1_INTEGER_set_uint64(X509_get_serialNumber(cert), serial | 1) &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)text, -1, -1, 0) &&
           X509_set_issuer_name(cert, name);
}

static bool add_extensions(X509 *cert) {
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, cert, cert, NULL, NULL, 0);
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        DEFER(X509_EXTENSION_freep) X509_EXTENSION *extension =
            X509V3_EXT_conf_nid(NULL, &context, extensions[i].nid, extensions[i].value);
        if (!extension || !X509_add_ext(cert, extension, -1)) {
            return false;
        }
    }
    return true;
}

static result make_cert(const char *path, EVP_PKEY *key, struct err *err) {
    DEFER(X509_freep) X509 *cert = X509_new();
    DEFER(BIO_freep) BIO *pem = BIO_new(BIO_s_mem());
    bool is_made = cert && pem && X509_set_version(cert, X509_VERSION_3) && set_identity(cert) &&
                   X509_time_adj_ex(X509_getm_notBefore(cert), -BACKDATED_DAYS, 0, NULL) &&
                   X509_time_adj_ex(X509_getm_notAfter(cert), VALID_DAYS, 0, NULL) && X509_set_pubkey(cert, key) &&
                   add_extensions(cert) && X509_sign(cert, key, EVP_sha256()) && PEM_write_bio_X509(pem, cert);
    REQUIRE(is_made, err, ERR_INTERNAL, "cannot make the CA's certificate");
    return file_create(path, bio_contents(pem), FILE_MODE_PUBLIC, err);
}

static result put_key_der(struct buf *out, EVP_PKEY *key, struct err *err) {
    DEFER(BIO_freep) BIO *der = BIO_new(BIO_s_secmem());
    REQUIRE(der && i2d_PrivateKey_bio(der, key), err, ERR_INTERNAL, "cannot encode the CA's key");
    buf_put(out, bio_contents(der));
    return buf_finish(out, "the CA's key", err);
}

result authority_load(const char *cert_path, const char *key_path, struct buf *cert_der, struct buf *key_der,
                      struct err *err) {
    if (!file_exists(key_path)) {
        REQUIRE(!file_exists(cert_path), err, ERR_CONFLICT,
                "%s is missing; restore it, give --ca-cert and --ca-key, or delete %s to get a new CA that clients "
                "must trust afresh",
                key_path, cert_path);
        TRY(make_key(key_path, err));
    }
    DEFER(EVP_PKEY_freep) EVP_PKEY *key = NULL;
    TRY(certs_read_key(key_path, &key, err));
    if (!file_exists(cert_path)) {
        TRY(make_cert(cert_path, key, err));
    }
    TRY(certs_read(cert_path, cert_der, err));
    struct slice der = buf_slice(cert_der);
    DEFER(X509_freep) X509 *cert = certs_take(&der);
    REQUIRE(cert && !der.len && X509_check_private_key(cert, key), err, ERR_CONFLICT,
            "%s must hold just the certificate that belongs to %s", cert_path, key_path);
    return put_key_der(key_der, key, err);
}

static result check_fit(X509 *cert, EVP_PKEY *key, struct err *err) {
    REQUIRE(X509_check_private_key(cert, key), err, ERR_CONFLICT, "its first certificate does not belong to --ca-key");
    REQUIRE(X509_check_ca(cert), err, ERR_MALFORMED, "it is not a CA's, so it cannot sign certificates");
    REQUIRE(X509_cmp_current_time(X509_get0_notAfter(cert)) > 0, err, ERR_MALFORMED, "it has expired");
    REQUIRE(EVP_PKEY_get_security_bits(key) >= KEY_MIN_SECURITY_BITS, err, ERR_UNSUPPORTED,
            "its key is too weak; use P-256, or RSA of at least 2048 bits");
    return OK;
}

result authority_read(const char *cert_path, const char *key_path, struct buf *chain_der, struct buf *key_der,
                      struct err *err) {
    DEFER(EVP_PKEY_freep) EVP_PKEY *key = NULL;
    TRY_CTX(certs_read_key(key_path, &key, err), err, "--ca-key");
    TRY_CTX(certs_read(cert_path, chain_der, err), err, "--ca-cert");
    struct slice der = buf_slice(chain_der);
    DEFER(X509_freep) X509 *cert = certs_take(&der);
    REQUIRE_MEMORY(cert, err);
    TRY_CTX(check_fit(cert, key, err), err, "--ca-cert: %s", cert_path);
    return put_key_der(key_der, key, err);
}

result authority_publish(const char *path, struct slice chain_der, struct err *err) {
    DEFER(BIO_freep) BIO *pem = BIO_new(BIO_s_mem());
    while (chain_der.len) {
        DEFER(X509_freep) X509 *cert = certs_take(&chain_der);
        REQUIRE_MEMORY(pem && cert && PEM_write_bio_X509(pem, cert), err);
    }
    return file_replace(path, bio_contents(pem), FILE_MODE_PUBLIC, err);
}
