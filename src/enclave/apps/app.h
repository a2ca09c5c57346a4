// Apps: a name, its owner, and the release that new calls get. What calls share across releases is here too.
#pragma once

#include "enclave/apps/gate.h"
#include "enclave/apps/release.h"
#include "enclave/guest/output.h"

struct app {
    struct name name;
    struct tenant *tenant;
    struct release *release;  // NULL once the app has been removed

    struct share share;
    struct account account;
    struct account guests;  // a part of `account`: the memories and tables of all its calls
    struct account inbox;   // a part of the tenant's
    struct gate readers;    // requests that wait for room for a large body
    struct gate callers;    // requests that wait for room for a guest
    size_t running_calls;
    struct guest_output output;

    struct tree_node by_name;
    struct tree_node in_tenant;
    size_t references;
};

// ERR_CONFLICT if another tenant has an app of this name.
RESULT app_check_name_is_free(const struct tenant *tenant, const struct name *name, struct err *err);
// Makes `release` the one that new calls get, in a new app if need be. Fails as app_check_name_is_free does.
RESULT app_install(const struct name *name, struct release *release, struct app **out, bool *has_replaced,
                   struct err *err);
// Calls in flight go on.
void app_remove(struct app *app);

// The app stays valid until the caller next waits or takes a step, or for as long as it is held.
RESULT app_find(struct slice name, struct app **out, struct err *err);
// The tenant's first app whose name sorts after `name`, or NULL.
struct app *app_after(const struct tenant *tenant, struct slice name);

struct app *app_hold(struct app *app);
// A task must have left the app's scope first.
void app_drop(struct app *app);
DEFINE_FREEP(struct app, app_drop)
