// Apps, as they are in memory: a name, its owner, and the release that new calls get. What calls share across releases
// is here too. catalog.h stores them.
#pragma once

#include "enclave/apps/counters.h"
#include "enclave/apps/gate.h"
#include "enclave/apps/output.h"
#include "enclave/apps/release.h"
#include "enclave/apps/usage.h"
#include "enclave/store/app_data.h"

#define APP_FREEZE_REASON_MAX_BYTES 127

struct call;
struct cohort;
struct refresh;

// See calls/spare_fiber.h. Starts zeroed.
struct spare_fiber {
    struct account account;       // it is prepaid, and never used
    const struct call *borrower;  // has the reservation until it ends
    size_t lent_bytes;
    struct gate waiters;
};

struct app {
    struct name name;
    struct tenant *tenant;
    struct app_data data;
    struct release *release;   // NULL until its first deploy is stored, and once it has been removed
    struct refresh *refresh;   // while its code is being compiled again
    struct cohort *cohort;     // the connections that were shown the release's claims, if there have been any
    struct list hostnames;     // see hostnames.h
    struct list client_certs;  // see client_certs.h

    struct share share;
    struct account account;
    struct account guests;  // a part of `account`: the memories and tables of all its calls
    struct account inbox;   // a part of the tenant's
    struct gate readers;    // requests that wait for room for a large body
    struct gate callers;    // requests that wait for room for a guest
    struct spare_fiber spare_fiber;
    size_t running_calls;
    struct guest_output output;
    struct guest_usage usage;
    struct app_counters counters;
    char frozen_because[APP_FREEZE_REASON_MAX_BYTES + 1];  // empty unless its calls are refused, until a restart

    struct tree_node by_name;
    struct tree_node in_tenant;
    size_t references;
};

// Lists an app without a release, which takes its name. The caller holds it. ERR_CONFLICT if the name is taken.
RESULT app_new(const struct name *name, struct tenant *tenant, const struct app_id *id, struct app **out,
               struct err *err);
// Ends the connections that were shown other claims.
void app_set_release(struct app *app, struct release *release);
// Calls in flight go on.
void app_unlist(struct app *app);

// The app stays valid until the caller next waits or takes a step, or for as long as it is held.
//
// NULL if there is none. It may have no release yet.
struct app *app_with_name(struct slice name);
// The tenant's first app whose name sorts after `name`, likewise. A NULL tenant stands for all.
struct app *app_after(const struct tenant *tenant, struct slice name);
// An app with a release, or ERR_NOT_FOUND.
RESULT app_find(struct slice name, struct app **out, struct err *err);

// Changes whenever an app comes, goes or gets other code.
uint64_t apps_version(void);

struct app *app_hold(struct app *app);
// A task must have left the app's scope first.
void app_drop(struct app *app);
DEFINE_FREEP(struct app, app_drop)
