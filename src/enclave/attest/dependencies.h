// A dependency set, as RA-TLS has it: for each app that this one may call, what that app's evidence must show. It is
// in the app's leaf, and binds the app's attested requests besides their own policy.
#pragma once

#include "attest/ratls.h"

#define DEPENDENCIES_MAX_BYTES (3 * KIB)
// Of entries, and in each entry of measurements and of claims.
#define DEPENDENCIES_LIST_MAX 32

// Checks a set, and appends it with every list in order. A set of no entries appends nothing.
RESULT dependencies_sort(struct slice set, struct buf *out, struct err *err);

// ERR_DENIED if the set has an entry for the leaf's app id, and the leaf or the quote does not meet it. It takes no
// steps, and compares only: whether the quote is genuine is for peer_verify.
RESULT dependencies_check(struct slice set, const X509 *leaf, const struct quote *quote, struct err *err);
