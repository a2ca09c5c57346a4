// Intel's certificates and revocation lists. Its hierarchy has a fixed shape, which is all that this accepts:
// the root issues the TCB signing certificate and two CAs, and those issue each machine's PCK certificate.
#pragma once

#include "attest/verify.h"

#include <openssl/x509.h>

// One verification in progress.
struct inquiry {
    const struct verify_options *options;
    struct verdict *verdict;
    X509_CRL *root_crl;
};

void inquiry_free(struct inquiry *inquiry);
RESULT inquiry_step(const struct inquiry *inquiry, struct err *err);
// Requires the present to lie in the period, and brings the verdict's expiry forward to its end.
RESULT inquiry_check_period(struct inquiry *inquiry, uint64_t from_s, uint64_t until_s, struct err *err);

#define CHAIN_MAX_CERTIFICATES 3

// The leaf comes first.
struct chain {
    X509 *certificates[CHAIN_MAX_CERTIFICATES];
};

void chain_free(struct chain *chain);
// Reads exactly `count` certificates, and checks nothing.
RESULT chain_parse(struct slice pem, size_t count, verify_step *step, struct chain *out, struct err *err);
bool certificate_is_named(const X509 *certificate, const char *common_name);

// Checks the quote's chain and both revocation lists. It comes first, since it leaves the root's list in `inquiry`.
RESULT pki_check_pck_chain(struct inquiry *inquiry, struct slice pem, const struct collateral *collateral,
                           struct chain *out, struct err *err);
// Checks that the TCB signing certificate, which leads `chain_pem`, signed the document.
RESULT pki_check_document(struct inquiry *inquiry, struct slice document, struct slice signature,
                          struct slice chain_pem, struct err *err);
