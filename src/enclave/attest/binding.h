// What a client's connection is bound to by its handshake, and what the client has proved on it since.
#pragma once

#include "base/list.h"
#include "enclave/attest/caller.h"
#include "enclave/attest/claims.h"

// The connections that were shown one app's leaf.
struct cohort;

// Zeroed memory is bound to no app. It may not be moved once it has joined.
struct binding {
    struct cohort *cohort;
    struct list_node node;
    void (*on_end)(struct binding *binding);  // runs between slices, after the cohort has ended
    struct attested_caller caller;
    // It was shown the certificate of an app's owner, and no claims. It outlasts a deploy, and no quote may vouch for
    // it.
    bool is_unattested;
};

RESULT cohort_new(const struct claims *claims, struct cohort **out, struct err *err);
// Says that the claims no longer hold. The members hear of it soon, and the last to leave frees the cohort.
void cohort_end(struct cohort *cohort);

void binding_join(struct binding *binding, struct cohort *cohort);
void binding_leave(struct binding *binding);
bool binding_has_ended(const struct binding *binding);
// Empty for a connection with the platform's leaf, which may reach any app.
struct slice binding_app(const struct binding *binding);

// These fail with ERR_MISDIRECTED if the connection was shown the leaf of another app, or one with other claims.
RESULT binding_check_app(const struct binding *binding, struct slice app, struct err *err);
RESULT binding_check_claims(const struct binding *binding, const struct claims *claims, struct err *err);
// ERR_MISDIRECTED if it is unattested.
RESULT binding_check_attested(const struct binding *binding, struct err *err);
