// Compiled code is only a cache. When it is from another version of the engine, or the host has lost or altered it, it
// is made again from the sealed upload.
#pragma once

#include "enclave/apps/app.h"

// Returns once the app's release is not stale. The work goes on even if the caller stops waiting.
RESULT refresh_await(struct app *app, struct err *err);
