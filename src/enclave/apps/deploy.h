// Turns an upload into an app's current release. The task must be in the tenant's share and account.
#pragma once

#include "enclave/apps/app.h"

// Gives the next piece of the upload, which is empty at its end.
typedef result (*deploy_source)(void *context, struct slice *piece, struct err *err);

struct deploy {
    struct tenant *tenant;
    struct name name;
    struct release_settings *settings;
    deploy_source read;
    void *context;
    const struct progress_listener *progress;  // or NULL
    // For wasm_load.
    bool must_be_new;
    struct slice annotations;  // the fields of a record, which count over the component's own
};

// Takes the settings. On failure any earlier release stays. A component that cannot be deployed is ERR_MALFORMED or
// ERR_UNSUPPORTED. Whatever `out` is set to, the caller holds.
RESULT deploy_run(struct deploy *deploy, struct app **out, bool *has_replaced, struct err *err);
