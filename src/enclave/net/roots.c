#include "enclave/net/roots.h"

#include "base/buf.h"
#include "enclave/trust/crypto.h"

#include <openssl/asn1.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

DEFINE_FREEP(X509, X509_free)
DEFINE_FREEP(X509_NAME, X509_NAME_free)

// For each root, the u64 hash of its subject and then the prefixed certificate.
static struct buf catalogue = {.limit = 4 * MIB};
static X509_STORE *operator_store;

bool der_take_element(struct slice *in, struct slice *whole, struct slice *contents) {
    const uint8_t *start = in->data;
    long len = 0;
    int tag = 0;
    int class = 0;
    if (!in->len || ASN1_get_object(&start, &len, &tag, &class, (long)in->len) & 0x81) {
        return false;
    }
    *contents = slice_new(start, (size_t)len);
    return slice_take(in, (size_t)(start - in->data) + contents->len, whole);
}

// RFC 5280, 4.1: an optional version, then the serial number, the algorithm, the issuer, the validity and the subject.
static bool find_subject(struct slice certificate, struct slice *subject) {
    struct slice fields;
    struct slice unused;
    bool is_found = der_take_element(&certificate, &unused, &fields) && fields.len;
    size_t position = is_found && fields.data[0] == (V_ASN1_CONTEXT_SPECIFIC | V_ASN1_CONSTRUCTED) ? 6 : 5;
    while (is_found && position--) {
        is_found = der_take_element(&fields, subject, &unused);
    }
    return is_found;
}

static uint64_t hash_of(const X509_NAME *name) {
    return X509_NAME_hash_ex(name, NULL, NULL, NULL);
}

bool key_is_whole(const EVP_PKEY *key) {
    return key && EVP_PKEY_get_bits(key) > 0;
}

bool certificate_is_whole(X509 *certificate) {
    return certificate && key_is_whole(X509_get0_pubkey(certificate)) && X509_check_purpose(certificate, -1, 0) == 1;
}

static result parse_root(struct slice der, X509 **out, struct err *err) {
    REQUIRE(der.len <= ROOT_MAX_BYTES, err, ERR_LIMIT, "a root certificate is larger than the limit of %zu bytes",
            ROOT_MAX_BYTES);
    const uint8_t *end = der.data;
    *out = der.len ? d2i_X509(NULL, &end, (long)der.len) : NULL;
    ERR_clear_error();
    REQUIRE(*out && end == der.data + der.len, err, ERR_MALFORMED, "a root is not a certificate in DER");
    return OK;
}

result roots_add(X509_STORE *store, struct slice der, struct err *err) {
    DEFER(X509_freep) X509 *certificate = NULL;
    TRY(parse_root(der, &certificate, err));
    return X509_STORE_add_cert(store, certificate) ? OK : crypto_failure(ERR_MEMORY, "cannot add a root", err);
}

// OpenSSL asks when the store has nothing for an issuer's name, and afterwards looks at all that has that name.
static int look_up(X509_LOOKUP *lookup, X509_LOOKUP_TYPE type, const X509_NAME *name, X509_OBJECT *found) {
    X509_STORE *store = X509_LOOKUP_get_store(lookup);
    uint64_t wanted = hash_of(name);
    struct slice rest = buf_slice(&catalogue);
    uint64_t hash = 0;
    for (struct slice der; type == X509_LU_X509 && slice_take_u64(&rest, &hash) && slice_take_prefixed(&rest, &der);) {
        struct err err;
        DEFER(X509_freep) X509 *root = NULL;
        // A root that does not parse vouches for nobody. It stays out of the store, so the next handshake tries again.
        if (hash == wanted && !failed(parse_root(der, &root, &err)) && certificate_is_whole(root)) {
            X509_STORE_add_cert(store, root);
        }
    }
    X509_OBJECT *object = X509_OBJECT_retrieve_by_subject(X509_STORE_get0_objects(store), type, name);
    X509 *certificate = X509_OBJECT_get0_X509(object);
    if (!certificate || !X509_OBJECT_set1_X509(found, certificate)) {
        return 0;
    }
    // The caller takes a reference of its own, and never drops the one just taken.
    X509_free(certificate);
    return 1;
}

result roots_of_operator(struct slice bundle, X509_STORE **out, struct err *err) {
    REQUIRE_MEMORY(buf_reserve(&catalogue, bundle.len + bundle.len / 32), err);
    while (bundle.len) {
        struct slice der;
        struct slice contents;
        struct slice subject;
        REQUIRE(der_take_element(&bundle, &der, &contents) && find_subject(contents, &subject), err, ERR_MALFORMED,
                "an egress root is not a certificate in DER");
        DEFER(X509_NAME_freep) X509_NAME *name = d2i_X509_NAME(NULL, &subject.data, (long)subject.len);
        REQUIRE(name, err, ERR_MALFORMED, "an egress root has no valid subject");
        buf_put_u64(&catalogue, hash_of(name));
        buf_put_prefixed(&catalogue, der);
    }
    TRY(buf_finish(&catalogue, "the egress roots", err));
    X509_LOOKUP_METHOD *method = X509_LOOKUP_meth_new("operator's roots");
    *out = operator_store = X509_STORE_new();
    REQUIRE_MEMORY(method && *out && X509_LOOKUP_meth_set_get_by_subject(method, look_up) &&
                       X509_STORE_add_lookup(*out, method),
                   err);
    return OK;
}

X509_STORE *roots_operator_store(void) {
    ASSERT(operator_store);
    return operator_store;
}
