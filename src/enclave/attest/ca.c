#include "enclave/attest/ca.h"

#include "attest/ratls.h"
#include "enclave/attest/names.h"
#include "enclave/net/roots.h"
#include "enclave/task/task.h"

#include <openssl/x509v3.h>

#define CHAIN_MAX 4
#define PART_COST_NS TASK_SLICE_NS

DEFINE_FREEP(X509, X509_free)
DEFINE_FREEP(X509_EXTENSION, X509_EXTENSION_free)
DEFINE_FREEP(ASN1_OBJECT, ASN1_OBJECT_free)
DEFINE_FREEP(ASN1_OCTET_STRING, ASN1_OCTET_STRING_free)

static struct {
    X509 *chain[CHAIN_MAX];
    size_t chain_len;
    EVP_PKEY *key;
    struct digest hash;
} ca;

result ca_init(struct slice chain, struct slice key, struct err *err) {
    for (ca.chain_len = 0; chain.len; ca.chain_len++) {
        REQUIRE(ca.chain_len < CHAIN_MAX, err, ERR_LIMIT, "the CA's chain is longer than the limit of %d", CHAIN_MAX);
        const uint8_t *end = chain.data;
        ca.chain[ca.chain_len] = d2i_X509(NULL, &end, (long)chain.len);
        REQUIRE(ca.chain[ca.chain_len], err, ERR_MALFORMED, "a certificate of the CA is not in DER");
        struct slice der = slice_take_up_to(&chain, (size_t)(end - chain.data));
        TRY(ca.chain_len ? OK : crypto_hash(der, &ca.hash, err));
    }
    ca.key = d2i_AutoPrivateKey(NULL, &key.data, (long)key.len);
    if (!ca.chain_len || !ca.key || !X509_check_private_key(ca.chain[0], ca.key)) {
        return crypto_failure(ERR_MALFORMED, "the CA's certificate and key are not a pair", err);
    }
    return OK;
}

const struct digest *ca_hash(void) {
    return &ca.hash;
}

result ca_add_chain(SSL_CTX *context, struct err *err) {
    for (size_t i = 0; i < ca.chain_len; i++) {
        REQUIRE_MEMORY(X509_up_ref(ca.chain[i]) && SSL_CTX_add_extra_chain_cert(context, ca.chain[i]), err);
    }
    return OK;
}

static bool add_standard(X509 *cert, int nid, const char *value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, ca.chain[0], cert, NULL, NULL, 0);
    DEFER(X509_EXTENSION_freep) X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    return extension && X509_add_ext(cert, extension, -1);
}

static bool add_claim(X509 *cert, const char *oid, struct slice value) {
    DEFER(ASN1_OBJECT_freep) ASN1_OBJECT *object = OBJ_txt2obj(oid, 1);
    DEFER(ASN1_OCTET_STRING_freep) ASN1_OCTET_STRING *bytes = ASN1_OCTET_STRING_new();
    if (!object || !bytes || !ASN1_OCTET_STRING_set(bytes, value.data, (int)value.len)) {
        return false;
    }
    DEFER(X509_EXTENSION_freep) X509_EXTENSION *extension = X509_EXTENSION_create_by_OBJ(NULL, object, 0, bytes);
    return extension && X509_add_ext(cert, extension, -1);
}

static bool add_claims(X509 *cert, const struct claims *claims) {
    const char *oid = NULL;
    for (struct slice rest = buf_slice(&claims->extensions), value; claims_take(&rest, &oid, &value);) {
        if (!add_claim(cert, oid, value)) {
            return false;
        }
    }
    return true;
}

static bool is_inherited(int nid) {
    return nid == NID_countryName || nid == NID_stateOrProvinceName || nid == NID_localityName ||
           nid == NID_organizationName || nid == NID_organizationalUnitName;
}

static bool set_names(X509 *cert, struct slice app, struct slice host) {
    const X509_NAME *authority = X509_get_subject_name(ca.chain[0]);
    X509_NAME *subject = X509_get_subject_name(cert);
    for (int i = 0; i < X509_NAME_entry_count(authority); i++) {
        const X509_NAME_ENTRY *entry = X509_NAME_get_entry(authority, i);
        if (is_inherited(OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry))) &&
            !X509_NAME_add_entry(subject, entry, -1, 0)) {
            return false;
        }
    }
    struct slice name = app.len ? app : SLICE("Cloister enclave");
    name = host.len && host.len <= ub_common_name ? host : name;
    return X509_NAME_add_entry_by_NID(subject, NID_commonName, MBSTRING_UTF8, name.data, (int)name.len, -1, 0) &&
           X509_set_issuer_name(cert, authority) && names_add_to(cert, app, host);
}

// A serial number from a counter would repeat when the host rolled the counter back.
static bool set_random_serial(X509 *cert) {
    uint8_t bytes[16];
    crypto_random(bytes, sizeof bytes);
    bytes[0] = (bytes[0] & 0x3F) | 0x40;
    return ASN1_STRING_set(X509_get_serialNumber(cert), bytes, sizeof bytes);
}

static bool fill(X509 *cert, const struct leaf_order *order) {
    return X509_set_version(cert, X509_VERSION_3) && set_random_serial(cert) &&
           set_names(cert, claims_find(order->own, OID_APP_NAME), order->host) &&
           ASN1_TIME_set(X509_getm_notBefore(cert), (time_t)order->from_s) &&
           ASN1_TIME_set(X509_getm_notAfter(cert), (time_t)order->until_s) &&
           add_standard(cert, NID_basic_constraints, "critical,CA:FALSE") &&
           add_standard(cert, NID_key_usage, "critical,digitalSignature") &&
           add_standard(cert, NID_ext_key_usage, "serverAuth,clientAuth") &&
           add_standard(cert, NID_authority_key_identifier, "keyid,issuer") && add_claims(cert, order->common) &&
           add_claims(cert, order->own);
}

// OpenSSL's error queue is shared by all tasks, so it is read before any other runs.
static result end_part(bool is_done, struct err *err) {
    TRY(is_done ? OK : crypto_failure(ERR_INTERNAL, "cannot make the enclave's certificate", err));
    return task_step(PART_COST_NS, err);
}

result ca_sign(struct leaf_order order, X509 **out, struct err *err) {
    DEFER(X509_freep) X509 *cert = X509_new();
    TRY(end_part(cert && fill(cert, &order), err));
    TRY(end_part(X509_set_pubkey(cert, order.key) && add_standard(cert, NID_subject_key_identifier, "hash"), err));
    bool hashes_itself = EVP_PKEY_is_a(ca.key, "ED25519") || EVP_PKEY_is_a(ca.key, "ED448");
    TRY(end_part(X509_sign(cert, ca.key, hashes_itself ? NULL : EVP_sha256()), err));
    // OpenSSL keeps the encoding of a certificate that it has parsed. It would encode ours anew for each handshake.
    *out = X509_dup(cert);
    return end_part(certificate_is_whole(*out), err);
}
