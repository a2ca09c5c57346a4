// One version of an app: its code and its settings. A call keeps the release that it started on.
#pragma once

#include "enclave/apps/code.h"
#include "enclave/apps/settings.h"
#include "enclave/attest/claims.h"
#include "enclave/auth/issuer.h"
#include "enclave/egress/egress.h"
#include "enclave/tenants/tenant.h"

struct release {
    struct tenant *tenant;
    struct release_settings settings;
    struct blob_ref upload;
    struct digest upload_hash;
    struct claims claims;  // of its leaf
    struct code code;
    struct component_needs needs;
    struct buf exports;  // JSON, so that listing apps loads no code
    bool is_stale;       // the code must be compiled again
    // Until the store has them, the blobs go with the release. Afterwards it only holds them.
    bool owns_upload;
    bool owns_artifact;
    struct blob_hold holds[2];

    struct issuer *issuer;  // if its rule names one
    struct egress *egress;
    // Both as of the last admission.
    uint64_t connections_max;
    uint64_t egress_deadline_ms;
    // The guest memory that the last two calls reached.
    size_t recent_peaks[2];
    struct charge record;
    size_t references;
};

// Takes over `settings`. The caller fills in the upload.
RESULT release_new(struct tenant *tenant, struct release_settings *settings, struct release **out, struct err *err);
// Has the upload compiled, links it, and checks that a call could ever fit. ERR_UNSUPPORTED says why not.
// `outline` gets the component without its code, which the caller frees even on failure. `progress` may be NULL.
RESULT release_build(struct release *release, const struct progress_listener *progress, struct component **outline,
                     struct err *err);
// Takes the list of exports from a stored record. Listings show it as it is, so one that we could not have written is
// left out, and makes the release stale.
RESULT release_take_exports(struct release *release, struct slice stored, struct err *err);
// Call it once the settings are final.
RESULT release_apply_settings(struct release *release, struct err *err);
// Call it once the release is complete and stored.
void release_publish(struct release *release);

// Swaps `claims` with those of a published release.
void release_swap_claims(struct release *release, struct claims *claims);

struct release *release_hold(struct release *release);
// It never waits.
void release_drop(struct release *release);
DEFINE_FREEP(struct release, release_drop)

uint64_t release_limit(const struct release *release, enum limit limit);

// What a request holds besides its body and its guest: its task's stack and its TLS connection.
size_t request_cost_bytes(void);
