#include "attest/simulated.h"

#include "attest/ecdsa.h"

#include <openssl/bn.h>
#include <string.h>

#define VENDOR_ID "CloisterSimQuote"
#define HEADER_BYTES 48
// Initialised, debug, 64-bit.
#define ENCLAVE_FLAGS 0x07

// The development key's secret is the number 1, so its public half is the base point of P-256.
#define DEVELOPMENT_KEY                                                                                                \
    SLICE("\x6B\x17\xD1\xF2\xE1\x2C\x42\x47\xF8\xBC\xE6\xE5\x63\xA4\x40\xF2"                                           \
          "\x77\x03\x7D\x81\x2D\xEB\x33\xA0\xF4\xA1\x39\x45\xD8\x98\xC2\x96"                                           \
          "\x4F\xE3\x42\xE2\xFE\x1A\x7F\x9B\x8E\xE7\xEB\x4A\x7C\x0F\x9E\x16"                                           \
          "\x2B\xCE\x33\x57\x6B\x31\x5E\xCE\xCB\xB6\x40\x68\x37\xBF\x51\xF5")

// Byte arrays only, so there is no padding.
struct layout {
    struct {
        uint8_t version[2], key_type[2], tee_type_and_svns[8], qe_vendor_id[16], user_data[20];
        uint8_t before_attributes[48], attributes[16], mrenclave[QUOTE_MRENCLAVE_BYTES], after_mrenclave[224];
        uint8_t report_data[QUOTE_REPORT_DATA_BYTES];
    } body;
    uint8_t rest_len[4];
    struct {
        uint8_t signature[ECDSA_BYTES], attestation_key[ECDSA_BYTES];
        uint8_t qe_report[QUOTE_SGX_REPORT_BYTES], qe_signature[ECDSA_BYTES], qe_auth_len[2];
        uint8_t certification_type[2], pck_chain_len[4];
    } rest;
};
_Static_assert(offsetof(struct layout, rest_len) == HEADER_BYTES + QUOTE_SGX_REPORT_BYTES, "the version 3 layout");

result simulated_quote(const uint8_t mrenclave[QUOTE_MRENCLAVE_BYTES],
                       const uint8_t report_data[QUOTE_REPORT_DATA_BYTES], struct buf *out, struct err *err) {
    struct layout quote = {
        .body = {.version = {3}, .key_type = {2}, .attributes = {ENCLAVE_FLAGS}},
        .rest_len = {sizeof quote.rest & 0xFF, sizeof quote.rest >> 8},
        .rest = {.certification_type = {5}},
    };
    memcpy(quote.body.qe_vendor_id, SLICE(VENDOR_ID).data, sizeof quote.body.qe_vendor_id);
    memcpy(quote.body.mrenclave, mrenclave, QUOTE_MRENCLAVE_BYTES);
    memcpy(quote.body.report_data, report_data, QUOTE_REPORT_DATA_BYTES);
    memcpy(quote.rest.attestation_key, DEVELOPMENT_KEY.data, ECDSA_BYTES);
    DEFER(ecdsa_key_free) EVP_PKEY *key = ecdsa_key_new(DEVELOPMENT_KEY, BN_value_one());
    REQUIRE(ecdsa_sign(key, SLICE_OF(quote.body), quote.rest.signature), err, ERR_INTERNAL,
            "cannot sign a simulated quote");
    buf_put(out, SLICE_OF(quote));
    return buf_finish(out, "the quote", err);
}

bool quote_is_simulated(const struct quote *quote) {
    return slice_is(quote->qe_vendor_id, VENDOR_ID);
}

result simulated_check(const struct quote *quote, struct err *err) {
    DEFER(ecdsa_key_free) EVP_PKEY *key = ecdsa_key_new(DEVELOPMENT_KEY, NULL);
    REQUIRE(quote->tee == TEE_SGX && quote->is_debug && ecdsa_verify(key, quote->signed_bytes, quote->signature), err,
            ERR_DENIED, "the simulated quote is not signed by the development key");
    return OK;
}
