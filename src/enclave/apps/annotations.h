// An app's annotations as they are stored: those of its component, and those that came beside it when it was loaded.
// Both functions wait, so the caller holds the app and the release.
#pragma once

#include "enclave/apps/app.h"

// Keeps the fields of a record, of up to ANNOTATIONS_MAX_BYTES, for as long as the app has this release's code.
// The app has just been made.
RESULT app_annotations_store(const struct app *app, const struct release *release, struct slice given, struct err *err);
// Gives the fields of the component's, and then those that were stored. `out` starts zeroed.
RESULT app_annotations_read(const struct app *app, const struct release *release, struct buf *out, struct err *err);
