// The tokens that an app's owner hands to its callers. Only their hashes are stored. All of these may wait.
#pragma once

#include "enclave/auth/caller.h"
#include "enclave/store/app_data.h"

#define CALL_TOKENS_MAX 1024

// The caller holds the tenant's lock for these two.
//
// Writes the new token's description as an open JSON object, with the token itself, which is never seen again.
RESULT call_tokens_issue(const struct app_data *data, struct slice label, struct buf *out, struct err *err);
RESULT call_tokens_revoke(const struct app_data *data, struct slice id, struct err *err);

// Writes an array of descriptions.
RESULT call_tokens_list(const struct app_data *data, struct buf *out, struct err *err);
// ERR_UNAUTHENTICATED unless it is one of this app's. `out` is unknown, and stays so on failure.
RESULT call_tokens_verify(const struct app_data *data, struct slice token, struct caller *out, struct err *err);
