#include "attest/quote.h"

#define KEY_TYPE_ECDSA_P256 2
#define TEE_TYPE_TDX 0x81
#define CERTIFICATION_PCK_CHAIN 5
#define CERTIFICATION_QE_REPORT 6
#define HEADER_BYTES 48
#define TD_REPORT_BYTES 584
#define SGX_FLAG_DEBUG 0x02
// The low byte of a TD's attributes is the group "TD under debug": any of its bits opens the TD to the host.
#define TD_FLAGS_DEBUG 0xFF

// A field of a structure whose size has been checked.
static struct slice field(struct slice bytes, size_t offset, size_t len) {
    ASSERT(offset + len <= bytes.len);
    return slice_new(bytes.data + offset, len);
}

static uint64_t number(struct slice bytes, size_t offset, size_t len) {
    struct slice digits = field(bytes, offset, len);
    uint64_t value = 0;
    while (len--) {
        value = value << 8 | digits.data[len];
    }
    return value;
}

static bool take_u16(struct slice *in, uint16_t *out) {
    struct slice bytes;
    if (!slice_take(in, 2, &bytes)) {
        return false;
    }
    *out = (uint16_t)number(bytes, 0, 2);
    return true;
}

static bool take_sgx_report(struct slice *in, struct sgx_report *out) {
    struct slice bytes;
    if (!slice_take(in, QUOTE_SGX_REPORT_BYTES, &bytes)) {
        return false;
    }
    *out = (struct sgx_report){
        .bytes = bytes,
        .misc_select = field(bytes, 16, 4),
        .attributes = field(bytes, 48, 16),
        .mrenclave = field(bytes, 64, QUOTE_MRENCLAVE_BYTES),
        .mrsigner = field(bytes, 128, 32),
        .isv_prod_id = (uint16_t)number(bytes, 256, 2),
        .isv_svn = (uint16_t)number(bytes, 258, 2),
        .report_data = field(bytes, 320, QUOTE_REPORT_DATA_BYTES),
        .is_debug = number(bytes, 48, 1) & SGX_FLAG_DEBUG,
    };
    return true;
}

static bool take_sgx_body(struct slice *in, struct quote *out) {
    if (!take_sgx_report(in, &out->sgx)) {
        return false;
    }
    out->measurement = out->sgx.mrenclave;
    out->report_data = out->sgx.report_data;
    out->is_debug = out->sgx.is_debug;
    return true;
}

static bool take_td_body(struct slice *in, struct quote *out) {
    struct slice bytes;
    if (!slice_take(in, TD_REPORT_BYTES, &bytes)) {
        return false;
    }
    out->td = (struct td_report){
        .tee_tcb_svn = field(bytes, 0, 16),
        .mrseam = field(bytes, 16, 48),
        .mrsigner_seam = field(bytes, 64, 48),
        .seam_attributes = field(bytes, 112, 8),
        .attributes = number(bytes, 120, 8),
        .mrtd = field(bytes, 136, 48),
        .rtmr = {field(bytes, 328, 48), field(bytes, 376, 48), field(bytes, 424, 48), field(bytes, 472, 48)},
    };
    out->measurement = out->td.mrtd;
    out->report_data = field(bytes, 520, QUOTE_REPORT_DATA_BYTES);
    out->is_debug = out->td.attributes & TD_FLAGS_DEBUG;
    return true;
}

static result parse_header(struct slice *in, struct quote *out, struct err *err) {
    struct slice header;
    REQUIRE(slice_take(in, HEADER_BYTES, &header), err, ERR_MALFORMED, "the quote's header is cut short");
    unsigned version = (unsigned)number(header, 0, 2);
    unsigned key_type = (unsigned)number(header, 2, 2);
    unsigned tee_type = (unsigned)number(header, 4, 4);
    REQUIRE((version == 3 && tee_type == 0) || (version == 4 && tee_type == TEE_TYPE_TDX), err, ERR_UNSUPPORTED,
            "the quote has version %u and TEE type %#x; only version 3 for SGX and 4 for TDX are read", version,
            tee_type);
    REQUIRE(key_type == KEY_TYPE_ECDSA_P256, err, ERR_UNSUPPORTED, "the quote's key has type %u, not ECDSA on P-256",
            key_type);
    out->tee = tee_type == TEE_TYPE_TDX ? TEE_TDX : TEE_SGX;
    out->qe_vendor_id = field(header, 12, 16);
    return OK;
}

// `in` must hold exactly one block of certification data.
static result open_certification(struct slice in, uint16_t wanted, struct slice *contents, struct err *err) {
    uint16_t type = 0;
    REQUIRE(take_u16(&in, &type) && slice_take_prefixed(&in, contents), err, ERR_MALFORMED,
            "the quote's certification data is cut short");
    REQUIRE(type == wanted, err, ERR_UNSUPPORTED, "the quote's certification data has type %u, not %u", type, wanted);
    REQUIRE(in.len == 0, err, ERR_MALFORMED, "%zu stray bytes follow the quote's certification data", in.len);
    return OK;
}

static result parse_signatures(struct slice in, struct quote *out, struct err *err) {
    REQUIRE(slice_take(&in, 64, &out->signature) && slice_take(&in, 64, &out->attestation_key), err, ERR_MALFORMED,
            "the quote's signature is cut short");
    if (out->tee == TEE_TDX) {
        TRY(open_certification(in, CERTIFICATION_QE_REPORT, &in, err));
    }
    uint16_t auth_len = 0;
    REQUIRE(take_sgx_report(&in, &out->qe_report) && slice_take(&in, 64, &out->qe_signature) &&
                take_u16(&in, &auth_len) && slice_take(&in, auth_len, &out->qe_auth_data),
            err, ERR_MALFORMED, "the quoting enclave's report is cut short");
    return open_certification(in, CERTIFICATION_PCK_CHAIN, &out->pck_chain, err);
}

result quote_parse(struct slice bytes, struct quote *out, struct err *err) {
    *out = (struct quote){0};
    REQUIRE(bytes.len <= QUOTE_MAX_BYTES, err, ERR_LIMIT, "the quote is larger than the limit of %zu bytes",
            QUOTE_MAX_BYTES);
    struct slice in = bytes;
    TRY(parse_header(&in, out, err));
    REQUIRE(out->tee == TEE_TDX ? take_td_body(&in, out) : take_sgx_body(&in, out), err, ERR_MALFORMED,
            "the quote's report is cut short");
    out->signed_bytes = field(bytes, 0, bytes.len - in.len);
    struct slice signatures;
    REQUIRE(slice_take_prefixed(&in, &signatures), err, ERR_MALFORMED, "the quote's signatures are cut short");
    for (uint8_t byte = 0; slice_take_u8(&in, &byte);) {
        REQUIRE(byte == 0, err, ERR_MALFORMED, "stray bytes follow the quote");
    }
    return parse_signatures(signatures, out, err);
}

const char *tee_name(enum tee tee) {
    return tee == TEE_TDX ? "tdx" : "sgx";
}
