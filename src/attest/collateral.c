#include "attest/collateral.h"

#include "attest/fields.h"
#include "attest/pck.h"
#include "attest/pki.h"
#include "wire/json_scan.h"
#include "wire/url.h"

#include <string.h>

static const struct {
    const char *name;
    bool is_binary;
} parts[COLLATERAL_PART_COUNT] = {
    [COLLATERAL_ROOT_CA_CRL] = {"root_ca_crl", true},
    [COLLATERAL_PCK_CRL] = {"pck_crl", true},
    [COLLATERAL_PCK_CRL_ISSUER_CHAIN] = {"pck_crl_issuer_chain"},
    [COLLATERAL_TCB_INFO] = {"tcb_info"},
    [COLLATERAL_TCB_INFO_SIGNATURE] = {"tcb_info_signature", true},
    [COLLATERAL_TCB_INFO_ISSUER_CHAIN] = {"tcb_info_issuer_chain"},
    [COLLATERAL_QE_IDENTITY] = {"qe_identity"},
    [COLLATERAL_QE_IDENTITY_SIGNATURE] = {"qe_identity_signature", true},
    [COLLATERAL_QE_IDENTITY_ISSUER_CHAIN] = {"qe_identity_issuer_chain"},
};

// Version 4 of Intel's API. A document comes wrapped in an object, as `member`, beside its signature.
static const struct {
    const char *path;
    const char *member;
    const char *chain_header;
    enum collateral_part part, signature, chain;
} items[PCCS_ITEM_COUNT] = {
    [PCCS_ROOT_CA_CRL] = {"rootcacrl", .part = COLLATERAL_ROOT_CA_CRL},
    [PCCS_PCK_CRL] = {"pckcrl", NULL, "SGX-PCK-CRL-Issuer-Chain", COLLATERAL_PCK_CRL,
                      .chain = COLLATERAL_PCK_CRL_ISSUER_CHAIN},
    [PCCS_TCB_INFO] = {"tcb", "tcbInfo", "TCB-Info-Issuer-Chain", COLLATERAL_TCB_INFO, COLLATERAL_TCB_INFO_SIGNATURE,
                       COLLATERAL_TCB_INFO_ISSUER_CHAIN},
    [PCCS_QE_IDENTITY] = {"qe/identity", "enclaveIdentity", "SGX-Enclave-Identity-Issuer-Chain", COLLATERAL_QE_IDENTITY,
                          COLLATERAL_QE_IDENTITY_SIGNATURE, COLLATERAL_QE_IDENTITY_ISSUER_CHAIN},
};

void collateral_free(struct collateral *collateral) {
    for (size_t i = 0; i < COLLATERAL_PART_COUNT; i++) {
        buf_free(&collateral->parts[i]);
    }
}

static result set_part(struct collateral *collateral, enum collateral_part part, struct slice value, bool is_hex,
                       struct err *err) {
    REQUIRE(value.len, err, ERR_MALFORMED, "the collateral lacks %s", parts[part].name);
    struct buf *out = &collateral->parts[part];
    buf_free(out);
    out->limit = COLLATERAL_PART_MAX_BYTES;
    if (is_hex) {
        size_t len = (value.len + 1) / 2;
        uint8_t *bytes = buf_extend(out, len);
        REQUIRE(!bytes || slice_to_bytes_from_hex(value, bytes, len), err, ERR_MALFORMED,
                "the collateral's %s is not in hex", parts[part].name);
    } else {
        buf_put(out, value);
    }
    return buf_finish(out, parts[part].name, err);
}

result collateral_parse(struct slice json, struct collateral *out, struct err *err) {
    DEFER(fields_free) struct json_object *object = NULL;
    TRY(fields_parse(json, COLLATERAL_MAX_BYTES, "the collateral", &object, err));
    for (enum collateral_part part = 0; part < COLLATERAL_PART_COUNT; part++) {
        TRY(set_part(out, part, fields_text(object, parts[part].name), parts[part].is_binary, err));
    }
    return OK;
}

result pccs_plan(const struct quote *quote, struct pccs_plan *out, struct err *err) {
    DEFER(chain_free) struct chain chain = {0};
    struct pck pck;
    TRY_CTX(chain_parse(quote->pck_chain, 3, NULL, &chain, err), err, "the PCK certificate chain");
    TRY(pck_parse(chain.certificates[0], &pck, err));
    memcpy(out->fmspc, pck.fmspc, sizeof out->fmspc);
    out->is_tdx = quote->tee == TEE_TDX;
    out->has_platform_ca = certificate_is_named(chain.certificates[1], "Intel SGX PCK Platform CA");
    return OK;
}

void pccs_put_url(struct buf *out, struct slice base, const struct pccs_plan *plan, enum pccs_item item) {
    slice_skip_suffix(&base, "/");
    slice_skip_suffix(&base, "/sgx/certification/v4");
    buf_put(out, base);
    // TDX shares SGX's revocation lists.
    buf_printf(out, "/%s/certification/v4/%s", plan->is_tdx && items[item].member ? "tdx" : "sgx", items[item].path);
    if (item == PCCS_PCK_CRL) {
        buf_printf(out, "?ca=%s&encoding=der", plan->has_platform_ca ? "platform" : "processor");
    } else if (item == PCCS_TCB_INFO) {
        buf_put_text(out, "?fmspc=");
        buf_put_hex(out, SLICE_OF(plan->fmspc));
    }
}

const char *pccs_chain_header(enum pccs_item item) {
    return items[item].chain_header;
}

static result add_chain(struct collateral *collateral, enum pccs_item item, struct slice header, struct err *err) {
    REQUIRE(header.len, err, ERR_MALFORMED, "the answer lacks the header %s", items[item].chain_header);
    DEFER(buf_free) struct buf room = buf_with_limit(COLLATERAL_PART_MAX_BYTES);
    char *pem = (char *)buf_extend(&room, header.len + 1);
    TRY(buf_finish(&room, items[item].chain_header, err));
    REQUIRE(url_decode(header, pem, room.len), err, ERR_MALFORMED, "the header %s is not URL-encoded",
            items[item].chain_header);
    return set_part(collateral, items[item].chain, slice_from_text(pem), false, err);
}

result pccs_add_answer(struct collateral *collateral, enum pccs_item item, struct slice chain_header, struct slice body,
                       struct err *err) {
    REQUIRE(body.len <= COLLATERAL_PART_MAX_BYTES, err, ERR_LIMIT, "the answer is larger than the limit of %zu bytes",
            COLLATERAL_PART_MAX_BYTES);
    if (items[item].chain_header) {
        TRY(add_chain(collateral, item, chain_header, err));
    }
    if (!items[item].member) {
        // Services differ in whether they send a list as DER, whose first byte is 0x30, or as the hex of that.
        struct slice digits = slice_trim(body);
        bool is_hex = digits.len && digits.data[0] == '3';
        return set_part(collateral, items[item].part, is_hex ? digits : body, is_hex, err);
    }
    // The signature covers the document's very bytes, which would not survive a JSON tree.
    struct slice document;
    struct slice signature;
    REQUIRE(json_scan_member(body, items[item].member, &document) && json_scan_member(body, "signature", &signature) &&
                slice_skip_prefix(&signature, "\"") && slice_skip_suffix(&signature, "\""),
            err, ERR_MALFORMED, "the answer lacks `%s` or `signature`", items[item].member);
    TRY(set_part(collateral, items[item].part, document, false, err));
    return set_part(collateral, items[item].signature, signature, true, err);
}
