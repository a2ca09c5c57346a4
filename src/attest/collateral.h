// What Intel publishes for judging a quote: revocation lists, TCB info and the quoting enclave's identity.
// All of it is signed, so it may come from anywhere. Nothing here checks it: see verify.h.
#pragma once

#include "attest/quote.h"
#include "base/buf.h"

#define COLLATERAL_MAX_BYTES (256 * KIB)
// Also the most that one answer of a PCCS may hold.
#define COLLATERAL_PART_MAX_BYTES (64 * KIB)

enum collateral_part {
    COLLATERAL_ROOT_CA_CRL,  // lists are DER, chains are PEM, and signatures are 64 bytes
    COLLATERAL_PCK_CRL,
    COLLATERAL_PCK_CRL_ISSUER_CHAIN,
    COLLATERAL_TCB_INFO,  // a document is followed by its signature and its chain, which verify.c relies on
    COLLATERAL_TCB_INFO_SIGNATURE,
    COLLATERAL_TCB_INFO_ISSUER_CHAIN,
    COLLATERAL_QE_IDENTITY,
    COLLATERAL_QE_IDENTITY_SIGNATURE,
    COLLATERAL_QE_IDENTITY_ISSUER_CHAIN,
    COLLATERAL_PART_COUNT,
};

// Zeroed memory is empty collateral. Free it after a failure too.
struct collateral {
    struct buf parts[COLLATERAL_PART_COUNT];
};

void collateral_free(struct collateral *collateral);

// Reads a JSON object with a string for each part, named as above in lower case. Binary parts are in hex.
RESULT collateral_parse(struct slice json, struct collateral *out, struct err *err);

// Collateral from a PCCS takes four GET requests, which the caller makes:
//
//     TRY(pccs_plan(&quote, &plan, err));
//     for (enum pccs_item item = 0; item < PCCS_ITEM_COUNT; item++) {
//         pccs_put_url(&url, base_url, &plan, item);
//         ...  // GET it, require status 200, and keep the header that pccs_chain_header(item) names
//         TRY(pccs_add_answer(&collateral, item, header_value, body, err));
//     }
enum pccs_item {
    PCCS_ROOT_CA_CRL,
    PCCS_PCK_CRL,
    PCCS_TCB_INFO,
    PCCS_QE_IDENTITY,
    PCCS_ITEM_COUNT
};

// Quotes with the same plan share their collateral. It has no padding, so its bytes can be the key of a cache.
struct pccs_plan {
    uint8_t fmspc[6];
    bool is_tdx;
    bool has_platform_ca;  // rather than the processor CA
};

RESULT pccs_plan(const struct quote *quote, struct pccs_plan *out, struct err *err);
// `base` is the service's URL, with or without `/sgx/certification/v4/` at its end.
void pccs_put_url(struct buf *out, struct slice base, const struct pccs_plan *plan, enum pccs_item item);
// The response header that carries the item's issuer chain, or NULL if it has none.
const char *pccs_chain_header(enum pccs_item item);
RESULT pccs_add_answer(struct collateral *collateral, enum pccs_item item, struct slice chain_header, struct slice body,
                       struct err *err);
