// The stored apps of a tenant. Memory changes only once the disk has. All of these wait, or take steps.
#pragma once

#include "enclave/apps/app.h"

// Lists each stored app, without loading its code.
RESULT catalog_load(struct tenant *tenant, struct err *err);
// Unlists them all, and leaves the store as it is.
void catalog_unload(struct tenant *tenant);

// As app_find, but an app of a tenant that is locked, damaged or suspended fails with the reason.
RESULT catalog_find(struct slice name, struct app **out, struct err *err);
// ERR_CONFLICT if another tenant has an app of this name, and ERR_LIMIT if it would be one app too many.
RESULT catalog_check_name(const struct tenant *tenant, const struct name *name, struct err *err);

// Makes `release` the one that new calls get, in a new app if need be. From then on its blobs are the store's.
// The caller holds the tenant's lock for these three, and then the app.
RESULT catalog_install(const struct name *name, struct release *release, struct app **out, bool *has_replaced,
                       struct err *err);
// The same, for a release that differs from the app's only in its compiled code.
RESULT catalog_replace_code(struct app *app, struct release *release, struct err *err);
// Deletes the app with all its data. Calls in flight go on.
RESULT catalog_remove(struct app *app, struct err *err);
// The same, but the data of an app that was loaded with a key of its owner's stays, for a later load with that name and
// key.
RESULT catalog_set_aside(struct app *app, struct err *err);
