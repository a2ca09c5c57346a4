// One version of an app: its code and its settings. A call keeps the release that it started on.
#pragma once

#include "enclave/apps/code.h"
#include "enclave/apps/tenant.h"
#include "enclave/egress/egress.h"

struct release_settings {
    struct limits limits;
    bool has_allow_list;
    struct host_list allowed_hosts;
};

void release_settings_free(struct release_settings *settings);

struct release {
    struct tenant *tenant;
    struct release_settings settings;
    struct blob_ref upload;
    struct digest upload_hash;
    struct code code;
    struct component_needs needs;
    struct buf exports;  // a JSON array, so that listing apps loads no code

    struct egress *egress;
    uint64_t connections_max;  // as of the last admission
    // The guest memory that the last two calls reached.
    size_t recent_peaks[2];
    struct charge record;
    size_t references;
};

// Takes over `settings`. The caller fills in the upload and the code, then calls release_finish.
RESULT release_new(struct tenant *tenant, struct release_settings *settings, struct release **out, struct err *err);
// Links the code, and checks that a call could ever fit. ERR_UNSUPPORTED says why not.
RESULT release_finish(struct release *release, struct err *err);

struct release *release_hold(struct release *release);
// The last one deletes its blobs. It never waits.
void release_drop(struct release *release);
DEFINE_FREEP(struct release, release_drop)

uint64_t release_limit(const struct release *release, enum limit limit);

// What a request holds besides its body and its guest: its task's stack and its TLS connection.
size_t request_cost_bytes(void);
