// What a leaf says about whoever answers: a list of extensions, in the order that they were added.
#pragma once

#include "enclave/trust/crypto.h"

// Room for the largest settings that an app can have stored, and for its guest's extensions.
#define CLAIMS_MAX_BYTES (36 * KIB)

// Start from zeroed memory.
struct claims {
    struct buf extensions;
    struct digest digest;  // of them all, once finished
};

void claims_free(struct claims *claims);
// `oid` is in dotted decimal. Failures show in claims_finish.
void claims_add(struct claims *claims, const char *oid, struct slice value);
RESULT claims_finish(struct claims *claims, struct err *err);

// Takes the next claim from `rest`, which starts as all of `extensions`.
MUST_USE bool claims_take(struct slice *rest, const char **oid, struct slice *value);
// Empty if there is no such claim.
struct slice claims_find(const struct claims *claims, const char *oid);
