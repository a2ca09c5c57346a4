#include "enclave/trust/identity.h"

#include "enclave/trust/clock.h"
#include "enclave/trust/crypto.h"
#include "wire/url.h"

#include <openssl/x509v3.h>

#define LIFETIME_S ((time_t)24 * 3600)
// Clients' clocks run behind ours.
#define BACKDATE_S 300

DEFINE_FREEP(X509, X509_free)
DEFINE_FREEP(EVP_PKEY, EVP_PKEY_free)

static struct {
    X509 *ca_cert;
    EVP_PKEY *ca_key;
    GENERAL_NAMES *names;
    time_t renew_at;
} identity;

static bool add_name(struct slice name) {
    char text[URL_HOST_MAX_BYTES + 1];
    if (!slice_to_text(name, text, sizeof text)) {
        return false;
    }
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(text);
    GENERAL_NAME *entry = a2i_GENERAL_NAME(NULL, NULL, NULL, address ? GEN_IPADD : GEN_DNS, text, 0);
    ASN1_OCTET_STRING_free(address);
    return entry && sk_GENERAL_NAME_push(identity.names, entry);
}

result identity_init(struct slice ca_cert, struct slice ca_key, struct slice names, struct err *err) {
    identity.ca_cert = d2i_X509(NULL, &ca_cert.data, (long)ca_cert.len);
    identity.ca_key = d2i_AutoPrivateKey(NULL, &ca_key.data, (long)ca_key.len);
    if (!identity.ca_cert || !identity.ca_key || !X509_check_private_key(identity.ca_cert, identity.ca_key)) {
        return crypto_failure(ERR_MALFORMED, "the CA's certificate and key are not a pair", err);
    }
    identity.names = sk_GENERAL_NAME_new_null();
    REQUIRE_MEMORY(identity.names, err);
    while (names.len) {
        struct slice name = slice_take_field(&names, '\n');
        REQUIRE(add_name(name), err, ERR_MALFORMED, "'%s' cannot be a server name", PRINTABLE(name));
    }
    return OK;
}

static bool add_extension(X509 *cert, int nid, const char *value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, identity.ca_cert, cert, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    bool is_added = extension && X509_add_ext(cert, extension, -1);
    X509_EXTENSION_free(extension);
    return is_added;
}

// A serial number from a counter would repeat when the host rolled the counter back.
static bool set_random_serial(X509 *cert) {
    uint8_t bytes[16];
    crypto_random(bytes, sizeof bytes);
    bytes[0] = (bytes[0] & 0x3F) | 0x40;
    return ASN1_STRING_set(X509_get_serialNumber(cert), bytes, sizeof bytes);
}

static bool fill_and_sign(X509 *cert, EVP_PKEY *key, time_t now) {
    return X509_set_version(cert, X509_VERSION_3) && set_random_serial(cert) && X509_set_pubkey(cert, key) &&
           X509_set_issuer_name(cert, X509_get_subject_name(identity.ca_cert)) &&
           X509_NAME_add_entry_by_NID(X509_get_subject_name(cert), NID_commonName, MBSTRING_UTF8,
                                      (const uint8_t *)"Cloister enclave", -1, -1, 0) &&
           ASN1_TIME_set(X509_getm_notBefore(cert), now - BACKDATE_S) &&
           ASN1_TIME_set(X509_getm_notAfter(cert), now + LIFETIME_S) &&
           add_extension(cert, NID_basic_constraints, "critical,CA:FALSE") &&
           add_extension(cert, NID_key_usage, "critical,digitalSignature") &&
           add_extension(cert, NID_ext_key_usage, "serverAuth") &&
           add_extension(cert, NID_subject_key_identifier, "hash") &&
           add_extension(cert, NID_authority_key_identifier, "keyid,issuer") &&
           X509_add1_ext_i2d(cert, NID_subject_alt_name, identity.names, 0, X509V3_ADD_DEFAULT) == 1 &&
           X509_sign(cert, identity.ca_key, EVP_sha256());
}

result identity_apply(SSL_CTX *context, struct err *err) {
    time_t now = (time_t)(clock_wall_ns() / NS_PER_S);
    if (now < identity.renew_at) {
        return OK;
    }
    DEFER(EVP_PKEY_freep) EVP_PKEY *key = EVP_EC_gen("P-256");
    DEFER(X509_freep) X509 *cert = X509_new();
    if (!key || !cert || !fill_and_sign(cert, key, now) || !SSL_CTX_use_cert_and_key(context, cert, key, NULL, 1)) {
        return crypto_failure(ERR_INTERNAL, "cannot make the enclave's certificate", err);
    }
    identity.renew_at = now + LIFETIME_S / 2;
    return OK;
}
