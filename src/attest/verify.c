#include "attest/verify.h"

#include "attest/ecdsa.h"
#include "attest/pki.h"
#include "attest/simulated.h"
#include "attest/tcb.h"

#define INTEL_QE_VENDOR_ID SLICE("\x93\x9A\x72\x33\xF7\x9C\x4C\xA9\x94\x0A\x0D\xB3\x95\x7F\x06\x07")
#define TD_FLAG_SEPT_VE_DISABLE ((uint64_t)1 << 28)
#define TD_FLAG_MIGRATABLE ((uint64_t)1 << 29)

// "Intel SGX Root CA", whose public point begins 0b a9 c4 c0 and ends 04 ae 73 94.
const struct root_pin intel_root = {{
    0xA0, 0xAF, 0x03, 0x12, 0x89, 0xF5, 0xD5, 0xD4, 0x13, 0x2F, 0x91, 0x86, 0x06, 0x8A, 0x7F, 0xC1,
    0x36, 0x28, 0x63, 0x3B, 0xA2, 0x35, 0x77, 0x74, 0x72, 0xE2, 0x9B, 0x6B, 0x6C, 0x67, 0xA4, 0x9E,
}};

// The PCK certificate signs the quoting enclave's report, which names the attestation key, which signs the quote.
static result check_signatures(const struct inquiry *inquiry, const struct quote *quote, const X509 *pck,
                               struct err *err) {
    TRY(inquiry_step(inquiry, err));
    REQUIRE(ecdsa_verify(X509_get0_pubkey(pck), quote->qe_report.bytes, quote->qe_signature), err, ERR_DENIED,
            "the quoting enclave's report is not signed by the PCK certificate");
    uint8_t expected[QUOTE_REPORT_DATA_BYTES] = {0};
    TRY(digest_pair(EVP_sha256(), quote->attestation_key, quote->qe_auth_data, expected, err));
    REQUIRE(slice_equal(quote->qe_report.report_data, SLICE_OF(expected)), err, ERR_DENIED,
            "the quoting enclave does not vouch for the attestation key");
    TRY(inquiry_step(inquiry, err));
    DEFER(ecdsa_key_free) EVP_PKEY *key = ecdsa_key_new(quote->attestation_key, NULL);
    REQUIRE(ecdsa_verify(key, quote->signed_bytes, quote->signature), err, ERR_DENIED,
            "the quote's signature is wrong");
    return OK;
}

// `parts` are a document, its signature and its issuer chain. It is parsed only once it is known to be Intel's.
static result open_document(struct inquiry *inquiry, const struct buf parts[3], struct json_object **out,
                            struct err *err) {
    TRY(pki_check_document(inquiry, buf_slice(&parts[0]), buf_slice(&parts[1]), buf_slice(&parts[2]), err));
    TRY(inquiry_step(inquiry, err));
    TRY(fields_parse(buf_slice(&parts[0]), COLLATERAL_PART_MAX_BYTES, "it", out, err));
    uint64_t from_s = 0;
    uint64_t until_s = 0;
    REQUIRE(utc_parse(fields_text(*out, "issueDate"), &from_s) && utc_parse(fields_text(*out, "nextUpdate"), &until_s),
            err, ERR_MALFORMED, "its dates cannot be read");
    return inquiry_check_period(inquiry, from_s, until_s, err);
}

static result judge_tcb(struct inquiry *inquiry, const struct quote *quote, const X509 *pck_certificate,
                        const struct collateral *collateral, struct err *err) {
    struct pck pck;
    TRY(pck_parse(pck_certificate, &pck, err));
    DEFER(fields_free) struct json_object *info = NULL;
    TRY_CTX(open_document(inquiry, &collateral->parts[COLLATERAL_TCB_INFO], &info, err), err, "the TCB info");
    TRY_CTX(tcb_judge_platform(info, quote, &pck, inquiry->verdict, err), err, "the TCB info");
    DEFER(fields_free) struct json_object *identity = NULL;
    TRY_CTX(open_document(inquiry, &collateral->parts[COLLATERAL_QE_IDENTITY], &identity, err), err, "the QE identity");
    TRY_CTX(tcb_judge_quoting_enclave(identity, quote, inquiry->verdict, err), err, "the QE identity");
    return OK;
}

static result check_policy(const struct quote *quote, const struct verdict *verdict, unsigned accepted_tcb,
                           struct err *err) {
    REQUIRE(!quote->is_debug, err, ERR_DENIED, "the enclave runs in debug mode, so its host can read its memory");
    if (quote->tee == TEE_TDX) {
        REQUIRE(quote->td.attributes & TD_FLAG_SEPT_VE_DISABLE, err, ERR_DENIED,
                "the TD lacks SEPT_VE_DISABLE, so its host can raise exceptions in it at will");
        REQUIRE(!(quote->td.attributes & TD_FLAG_MIGRATABLE), err, ERR_DENIED,
                "the TD is migratable, so its memory is open to a migration TD that this quote does not name");
    }
    unsigned accepted = (accepted_tcb | TCB_BIT(TCB_UP_TO_DATE)) & ~TCB_BIT(TCB_REVOKED);
    REQUIRE(accepted & TCB_BIT(verdict->tcb_status), err, ERR_DENIED,
            "the machine's TCB status is %s, which is not accepted (advisories: %.160s)",
            tcb_status_name(verdict->tcb_status), *verdict->advisories ? verdict->advisories : "none");
    return OK;
}

result quote_verify(const struct quote *quote, const struct collateral *collateral,
                    const struct verify_options *options, struct verdict *out, struct err *err) {
    *out = (struct verdict){.is_simulated = quote_is_simulated(quote)};
    DEFER(inquiry_free) struct inquiry inquiry = {.options = options, .verdict = out};
    if (out->is_simulated) {
        REQUIRE(options->allow_simulated, err, ERR_DENIED, "the quote is simulated: no hardware protects that server");
        TRY(inquiry_step(&inquiry, err));
        return simulated_check(quote, err);
    }
    REQUIRE(slice_equal(quote->qe_vendor_id, INTEL_QE_VENDOR_ID), err, ERR_UNSUPPORTED,
            "the quote is not from Intel's quoting enclave");
    REQUIRE(collateral, err, ERR_DENIED, "there is no collateral to check the quote against");
    out->expires_s = UINT64_MAX;
    DEFER(chain_free) struct chain chain = {0};
    TRY(pki_check_pck_chain(&inquiry, quote->pck_chain, collateral, &chain, err));
    TRY(check_signatures(&inquiry, quote, chain.certificates[0], err));
    TRY(judge_tcb(&inquiry, quote, chain.certificates[0], collateral, err));
    return check_policy(quote, out, options->accepted_tcb, err);
}
