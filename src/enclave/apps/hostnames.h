// The host names at which apps are served: those that every app has (attest/names.h), and those that its owner adds.
// An added name has the app's attested leaf, or else the owner's own certificate, which proves nothing about the
// enclave: the owner has the key too.
#pragma once

#include "enclave/apps/app.h"
#include "enclave/attest/credential.h"
#include "wire/url.h"

#define HOSTNAMES_MAX 16

struct hostname {
    char text[URL_HOST_MAX_BYTES + 1];
    struct app *app;
    struct credential *credential;  // NULL for the attested leaf
    struct cohort *cohort;          // the connections that were shown the credential, if there have been any
    bool is_stored;                 // until then it only keeps others from taking the name
    struct list_node in_app;
    struct tree_node by_name;
    struct charge record;
};

// The app that a TLS server name or a Host header asks for, in either case of letters, and with or without a port.
// NULL if there is none with a release. It stays valid as app_with_name says, and its tenant may be suspended.
struct app *app_at_host(struct slice host);
// The added name that is served under this spelling, which is in lower case, or NULL. It stays valid as its app does.
struct hostname *hostname_find(struct slice name);
// The oldest name that has been added to the app since the start, or else the app's own name.
struct slice hostnames_first(const struct app *app);

// Whether the app of this name, which need not exist yet, could be given `host`. ERR_CONFLICT if that is the server's
// or another app's. It waits.
RESULT hostnames_check(const struct name *app, struct slice host, struct err *err);

// The caller holds the tenant's lock for these three.
//
// Stores the name, and serves it from now on. `credential` may be NULL, and is held.
RESULT hostnames_set(struct app *app, struct slice host, struct credential *credential, bool *has_replaced,
                     struct err *err);
RESULT hostnames_remove(struct app *app, struct slice host, struct err *err);
// Lets other tenants have the names of an app that has been removed, even while this one is locked.
void hostnames_release(const struct app *app);

// For app.c and catalog.c: serves the stored names, stops serving them, and frees them.
RESULT hostnames_load(struct app *app, struct err *err);
void hostnames_unlist(struct app *app);
void hostnames_free(struct app *app);
