// Quotes and their collateral. Every signature counts as good here, so that what lies behind them is reached.
#include "attest/collateral.h"
#include "attest/fields.h"
#include "attest/pck.h"
#include "attest/quote.h"
#include "attest/tcb.h"
#include "attest/verify.h"
#include "fuzz.h"

#include <openssl/err.h>
#include <openssl/x509.h>

// The time of the seeds.
#define NOW_S 1800000000

FUZZ_REPLACE(int, EVP_DigestVerify, void) {
    return 1;
}

FUZZ_REPLACE(int, X509_verify, void) {
    return 1;
}

FUZZ_REPLACE(int, X509_CRL_verify, void) {
    return 1;
}

// The root's pin, a quote, and each part of the collateral.
static void whole(struct slice in) {
    struct root_pin root;
    struct quote quote;
    if (!slice_take_copy(&in, &root, sizeof root) || !fuzz_ok(quote_parse(fuzz_part(&in), &quote, fuzz_err))) {
        return;
    }
    struct collateral collateral;
    for (size_t i = 0; i < COLLATERAL_PART_COUNT; i++) {
        struct slice part = fuzz_part(&in);
        collateral.parts[i] = (struct buf){(uint8_t *)part.data, part.len};
    }
    struct verify_options options = {&root, NOW_S, UINT32_MAX, .allow_simulated = true};
    struct verdict verdict;
    if (fuzz_ok(quote_verify(&quote, &collateral, &options, &verdict, fuzz_err))) {
        ASSERT(verdict.is_simulated || (!quote.is_debug && verdict.tcb_status != TCB_REVOKED));
        fuzz_try(pccs_plan(&quote, &(struct pccs_plan){0}, fuzz_err));
    }
}

// OpenSSL takes milliseconds over the certificates of a whole quote. The other choices go without them.
static void documents(struct slice in) {
    struct quote quote;
    struct pck pck = {.fmspc = {0x00, 0xA0, 0x67, 0x11}, .pce_svn = fuzz_u8(&in)};
    memset(pck.components, pck.pce_svn, sizeof pck.components);
    DEFER(fields_free) struct json_object *document = NULL;
    if (fuzz_ok(quote_parse(fuzz_part(&in), &quote, fuzz_err)) &&
        fuzz_ok(fields_parse(in, COLLATERAL_PART_MAX_BYTES, "it", &document, fuzz_err))) {
        struct verdict verdict = {0};
        fuzz_try(tcb_judge_platform(document, &quote, &pck, &verdict, fuzz_err));
        fuzz_try(tcb_judge_quoting_enclave(document, &quote, &verdict, fuzz_err));
        ASSERT(strlen(verdict.advisories) < sizeof verdict.advisories && tcb_status_name(verdict.tcb_status));
    }
}

static void pck_extension(struct slice in) {
    X509 *certificate = X509_new();
    ASN1_OBJECT *oid = OBJ_txt2obj("1.2.840.113741.1.13.1", true);
    ASN1_OCTET_STRING value = {(int)in.len, V_ASN1_OCTET_STRING, (uint8_t *)in.data};
    X509_EXTENSION *extension = X509_EXTENSION_create_by_OBJ(NULL, oid, false, &value);
    ASSERT(X509_add_ext(certificate, extension, -1));
    fuzz_try(pck_parse(certificate, &(struct pck){0}, fuzz_err));
    X509_EXTENSION_free(extension);
    ASN1_OBJECT_free(oid);
    X509_free(certificate);
}

static void answers(struct slice in) {
    DEFER(collateral_free) struct collateral collateral = {0};
    struct slice header = fuzz_part(&in);
    fuzz_try(collateral_parse(in, &collateral, fuzz_err));
    for (enum pccs_item item = 0; item < PCCS_ITEM_COUNT; item++) {
        fuzz_try(pccs_add_answer(&collateral, item, header, in, fuzz_err));
    }
    uint64_t time_s = 0;
    uint64_t again_s = 0;
    if (utc_parse(header, &time_s)) {
        ASSERT(utc_parse(slice_from_text(utc_format(time_s).text), &again_s) && again_s == time_s);
    }
}

void fuzz_one(struct slice in) {
    static void (*const parsers[])(struct slice) = {whole, documents, pck_extension, answers};
    uint8_t choice = fuzz_u8(&in);
    parsers[choice % COUNT_OF(parsers)](fuzz_copy(in));
    ERR_clear_error();
}
