// An OpenID provider whose tokens one app, or the platform, believes. It fetches the provider's keys when they are
// first needed, in a task of its own that all waiting callers share. No two tenants ever have the same one.
#pragma once

#include "enclave/auth/caller.h"
#include "enclave/tenants/tenant.h"

#define ISSUER_KEYS_LIFETIME_S 3600
#define ISSUER_FETCH_MAX_S 10
// Anyone can make up a key's id, so fetches are rationed: this many at once, and then one in each interval.
#define ISSUER_FETCH_BURST 3
#define ISSUER_FETCH_INTERVAL_S 10

struct issuer;

struct issuer_options {
    struct slice url;
    struct slice jwks_uri;  // empty to discover it
    struct slice audience;
    struct slice roles_claim;  // may be empty
    // Pays with its time and memory, and says which private hosts are open. NULL for the platform.
    struct tenant *tenant;
    size_t waiting_bytes;  // what a caller holds while it waits for keys
};

// Copies the texts, and holds the tenant. ERR_MALFORMED unless the URLs are HTTPS and there is an audience.
RESULT issuer_new(const struct issuer_options *options, struct issuer **out, struct err *err);
// It never waits: a fetch under way ends by itself.
void issuer_drop(struct issuer *issuer);

// ERR_UNAUTHENTICATED says what is wrong with the token, and ERR_BUSY why there are no keys to check it with. It may
// wait. `out` is unknown, and stays so on failure.
RESULT issuer_verify(struct issuer *issuer, struct slice token, struct caller *out, struct err *err);
