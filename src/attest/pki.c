#include "attest/pki.h"

#include "attest/ecdsa.h"
#include "attest/fields.h"
#include "attest/ratls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#define CHAIN_MAX_BYTES (16 * KIB)

DEFINE_FREEP(BIO, BIO_free)
DEFINE_FREEP(X509_CRL, X509_CRL_free)

void inquiry_free(struct inquiry *inquiry) {
    X509_CRL_free(inquiry->root_crl);
    // What OpenSSL queued here would be taken for the failure of somebody's next TLS call.
    ERR_clear_error();
}

result inquiry_step(const struct inquiry *inquiry, struct err *err) {
    return inquiry->options->step ? inquiry->options->step(err) : OK;
}

result inquiry_check_period(struct inquiry *inquiry, uint64_t from_s, uint64_t until_s, struct err *err) {
    REQUIRE(inquiry->options->now_s >= from_s, err, ERR_DENIED, "it is not valid before %s", utc_format(from_s).text);
    REQUIRE(inquiry->options->now_s <= until_s, err, ERR_DENIED, "it expired at %s", utc_format(until_s).text);
    inquiry->verdict->expires_s = min_u64(inquiry->verdict->expires_s, until_s);
    return OK;
}

static result check_dates(struct inquiry *inquiry, const ASN1_TIME *from, const ASN1_TIME *until, struct err *err) {
    uint64_t from_s = 0;
    uint64_t until_s = 0;
    REQUIRE(utc_from_asn1(from, &from_s) && utc_from_asn1(until, &until_s), err, ERR_MALFORMED,
            "its dates cannot be read");
    return inquiry_check_period(inquiry, from_s, until_s, err);
}

void chain_free(struct chain *chain) {
    for (size_t i = 0; i < CHAIN_MAX_CERTIFICATES; i++) {
        X509_free(chain->certificates[i]);
    }
}

result chain_parse(struct slice pem, size_t count, verify_step *step, struct chain *out, struct err *err) {
    ASSERT(count <= CHAIN_MAX_CERTIFICATES);
    REQUIRE(pem.len <= CHAIN_MAX_BYTES, err, ERR_LIMIT, "it is larger than the limit of %zu bytes", CHAIN_MAX_BYTES);
    REQUIRE(pem.len, err, ERR_MALFORMED, "it is empty");
    DEFER(BIO_freep) BIO *in = BIO_new_mem_buf(pem.data, (int)pem.len);
    REQUIRE_MEMORY(in, err);
    for (size_t i = 0; i < count; i++) {
        TRY(step ? step(err) : OK);
        // With no password given, a block marked as encrypted would have OpenSSL ask the terminal for one.
        out->certificates[i] = PEM_read_bio_X509(in, NULL, NULL, "");
        ERR_clear_error();
        REQUIRE(out->certificates[i], err, ERR_MALFORMED, "certificate %zu of %zu cannot be read", i + 1, count);
    }
    slice_take_up_to(&pem, pem.len - BIO_ctrl_pending(in));
    pem = slice_trim(pem);
    REQUIRE(pem.len == 0 || slice_equal(pem, SLICE("\0")), err, ERR_MALFORMED, "it holds more than %zu certificates",
            count);
    return OK;
}

bool certificate_is_named(const X509 *certificate, const char *common_name) {
    const X509_NAME *subject = X509_get_subject_name(certificate);
    const X509_NAME_ENTRY *entry =
        X509_NAME_get_entry(subject, X509_NAME_get_index_by_NID(subject, NID_commonName, -1));
    const ASN1_STRING *name = X509_NAME_ENTRY_get_data(entry);
    return name && slice_is(slice_new(ASN1_STRING_get0_data(name), (size_t)ASN1_STRING_length(name)), common_name);
}

static result check_certificate(struct inquiry *inquiry, X509 *certificate, X509 *issuer, struct err *err) {
    TRY(inquiry_step(inquiry, err));
    REQUIRE(X509_check_ca(issuer) == 1, err, ERR_DENIED, "its issuer is no CA");
    REQUIRE(X509_check_issued(issuer, certificate) == X509_V_OK &&
                X509_verify(certificate, X509_get0_pubkey(issuer)) == 1,
            err, ERR_DENIED, "it is not signed by its issuer");
    REQUIRE(!(X509_get_extension_flags(certificate) & (EXFLAG_CRITICAL | EXFLAG_INVALID)), err, ERR_DENIED,
            "it has an extension that is invalid, or critical and unknown");
    return check_dates(inquiry, X509_get0_notBefore(certificate), X509_get0_notAfter(certificate), err);
}

static result check_chain(struct inquiry *inquiry, struct slice pem, size_t count, struct chain *out, struct err *err) {
    TRY(chain_parse(pem, count, inquiry->options->step, out, err));
    X509 *issuer = out->certificates[count - 1];
    struct root_pin found;
    TRY(ratls_key_hash(issuer, found.key_hash, err));
    REQUIRE(slice_equal(SLICE_OF(found), SLICE_OF(*inquiry->options->root)), err, ERR_DENIED,
            "it does not end at Intel's root");
    for (size_t i = count; i-- > 0; issuer = out->certificates[i]) {
        TRY_CTX(check_certificate(inquiry, out->certificates[i], issuer, err), err, "certificate %zu", i + 1);
    }
    return OK;
}

static result check_crl(struct inquiry *inquiry, struct slice der, X509 *issuer, X509_CRL **out, struct err *err) {
    TRY(inquiry_step(inquiry, err));
    const uint8_t *end = der.data;
    *out = d2i_X509_CRL(NULL, &end, (long)der.len);
    REQUIRE(*out && end == der.data + der.len, err, ERR_MALFORMED, "it is not in DER");
    TRY(inquiry_step(inquiry, err));
    REQUIRE(X509_NAME_cmp(X509_CRL_get_issuer(*out), X509_get_subject_name(issuer)) == 0 &&
                X509_CRL_verify(*out, X509_get0_pubkey(issuer)) == 1,
            err, ERR_DENIED, "it is not signed by the CA that it is needed for");
    // Such as the marks of a partial list, which would say nothing about the certificates that it leaves out.
    REQUIRE(X509_CRL_get_ext_by_critical(*out, 1, -1) < 0, err, ERR_UNSUPPORTED, "it has a critical extension");
    return check_dates(inquiry, X509_CRL_get0_lastUpdate(*out), X509_CRL_get0_nextUpdate(*out), err);
}

static bool is_revoked(X509_CRL *list, const X509 *certificate) {
    return X509_CRL_get0_by_serial(list, NULL, X509_get0_serialNumber(certificate)) != 0;
}

// For a certificate that the root issued itself.
static result check_issuer_chain(struct inquiry *inquiry, struct slice pem, struct chain *out, struct err *err) {
    TRY_CTX(check_chain(inquiry, pem, 2, out, err), err, "its issuer chain");
    REQUIRE(!is_revoked(inquiry->root_crl, out->certificates[0]), err, ERR_DENIED, "its signer is revoked");
    return OK;
}

static result check_pck_crl(struct inquiry *inquiry, const struct collateral *collateral, X509 *ca, X509_CRL **out,
                            struct err *err) {
    DEFER(chain_free) struct chain chain = {0};
    TRY(check_issuer_chain(inquiry, buf_slice(&collateral->parts[COLLATERAL_PCK_CRL_ISSUER_CHAIN]), &chain, err));
    REQUIRE(EVP_PKEY_eq(X509_get0_pubkey(chain.certificates[0]), X509_get0_pubkey(ca)) == 1, err, ERR_DENIED,
            "it is from another CA than the quote's PCK certificate");
    return check_crl(inquiry, buf_slice(&collateral->parts[COLLATERAL_PCK_CRL]), ca, out, err);
}

result pki_check_pck_chain(struct inquiry *inquiry, struct slice pem, const struct collateral *collateral,
                           struct chain *out, struct err *err) {
    TRY_CTX(check_chain(inquiry, pem, 3, out, err), err, "the PCK certificate chain");
    X509 *ca = out->certificates[1];
    struct slice root_crl = buf_slice(&collateral->parts[COLLATERAL_ROOT_CA_CRL]);
    TRY_CTX(check_crl(inquiry, root_crl, out->certificates[2], &inquiry->root_crl, err), err,
            "the root's revocation list");
    REQUIRE(!is_revoked(inquiry->root_crl, ca), err, ERR_DENIED, "the PCK certificate's CA is revoked");
    DEFER(X509_CRL_freep) X509_CRL *pck_crl = NULL;
    TRY_CTX(check_pck_crl(inquiry, collateral, ca, &pck_crl, err), err, "the PCK revocation list");
    REQUIRE(!is_revoked(pck_crl, out->certificates[0]), err, ERR_DENIED, "the PCK certificate is revoked");
    return OK;
}

result pki_check_document(struct inquiry *inquiry, struct slice document, struct slice signature,
                          struct slice chain_pem, struct err *err) {
    DEFER(chain_free) struct chain chain = {0};
    TRY(check_issuer_chain(inquiry, chain_pem, &chain, err));
    REQUIRE(certificate_is_named(chain.certificates[0], "Intel SGX TCB Signing"), err, ERR_DENIED,
            "its signer is not the TCB signing certificate");
    TRY(inquiry_step(inquiry, err));
    REQUIRE(ecdsa_verify(X509_get0_pubkey(chain.certificates[0]), document, signature), err, ERR_DENIED,
            "its signature is wrong");
    return OK;
}
