// Whether a caller may use an app. Every route to an app shares this check: call_run makes it for each call, and a
// route makes it earlier too, so as to refuse before it reads a body or reserves memory.
#pragma once

#include "enclave/apps/app.h"
#include "enclave/auth/caller.h"

// Zeroed memory has no token. DEFER(permit_end).
struct permit {
    struct buf token;
    struct caller caller;     // known once a policy has asked for the token, and has been met
    struct release *release;  // held: the one under whose rule `caller` was verified
};

void permit_end(struct permit *permit);
// Copies the token, and forgets what an earlier one proved. It is examined only if a policy asks for it.
void permit_offer(struct permit *permit, struct slice token);

// Judges by the rule of `release`, which need not be held. ERR_UNAUTHENTICATED or ERR_DENIED refuses the caller.
// They may wait, for the store or for an identity provider's keys, but only once for each release and token.
// A call that passes the rule still fails while the app is frozen, or awaits its configuration.
RESULT permit_call(struct permit *permit, const struct app *app, struct release *release, struct function_name function,
                   struct err *err);
RESULT permit_schema(struct permit *permit, const struct app *app, struct release *release, struct err *err);
// Requires any valid token, whatever the rule says.
RESULT permit_identify(struct permit *permit, const struct app *app, struct release *release, struct err *err);

// Whether permit_call would examine a token.
bool permit_needs_token(const struct release *release, struct function_name function);
