// The configuration gate: an app that names a configure function runs no other until that one has succeeded. The gate
// then stays open, across restarts and deploys, for as long as the app's configuration hash stays the same.
// Those that return a result may wait for the store, so the caller holds the app and the release.
#pragma once

#include "enclave/apps/app.h"

// Whether this is the release's configure function.
bool configuration_is_done_by(const struct release *release, struct function_name function);

// True also for a release without a gate.
RESULT configuration_is_complete(const struct app *app, const struct release *release, bool *out, struct err *err);
// ERR_CONFLICT if the gate keeps this function from running.
RESULT configuration_check_call(const struct app *app, const struct release *release, struct function_name function,
                                struct err *err);
// Opens the gate, for a call that runs on `release`. It does nothing if there is none, or if it is open.
RESULT configuration_complete(const struct app *app, const struct release *release, struct err *err);
