// The operator's staff: people and programs with a token from the platform's own OpenID provider. Their roles grant
// nothing inside an app.
#pragma once

#include "base/err.h"
#include "base/slice.h"
#include "enclave/auth/caller.h"

#define STAFF_MANAGER_ROLE "privasys-platform:manager"
#define STAFF_MONITORING_ROLE "privasys-platform:monitoring"

enum staff_role {
    STAFF_NONE,
    STAFF_MONITORING,
    STAFF_MANAGER,
};

// With both texts empty there is no such provider. `waiting_bytes` is as for issuer_new.
RESULT staff_init(struct slice issuer, struct slice audience, size_t waiting_bytes, struct err *err);

// Whether there is a provider, and the token has the shape of a JWT.
bool staff_may_own(struct slice token);
// For such a token. It waits and fails as issuer_verify does.
RESULT staff_verify(struct slice token, enum staff_role *out, struct err *err);
// The same, but gives all that the token says.
RESULT staff_identify(struct slice token, struct caller *out, struct err *err);
// Whether its roles make it an owner or an admin of the app with this id, in hex.
bool staff_runs_app(const struct caller *caller, struct slice app_id);
