// What leaves say about apps, and which connections may reach an app.
#pragma once

#include "enclave/apps/app.h"
#include "enclave/http/hello.h"

// Gives the release its claims. Call it before the release is stored or becomes the app's. It may wait.
RESULT attested_describe(struct release *release, const struct name *name, const struct app_id *id, struct err *err);

// Stores an extension for a call that runs on `setter`, and shows it from the next handshake on. A change ends the
// connections that were shown the earlier leaf, apart from the call's own, whose `binding` may be NULL. It takes the
// tenant's lock.
RESULT attested_set_extension(const struct app *app, const struct release *setter, struct binding *binding,
                              uint32_t suffix, struct slice value, struct err *err);

// The same for a set from dependencies_sort, which may be empty. The caller holds the tenant's lock.
RESULT attested_set_dependencies(struct app *app, struct binding *binding, struct slice set, struct err *err);

// A hello_chooser: an app's name gets its leaf or its owner's certificate, and any other the platform's.
RESULT attested_choose(struct slice server_name, struct binding *binding, struct welcome *out, struct err *err);

// Whether a call that came over `binding` may run on `release`: ERR_MISDIRECTED if the client was shown other claims,
// and ERR_DENIED if the app requires a caller that the client has not proved to be. A NULL binding has proved nothing.
RESULT attested_check_call(const struct release *release, const struct binding *binding, struct err *err);
