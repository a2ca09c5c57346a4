// Tokens that read one tenant's metrics and nothing else, for scrapers: those cannot attest, and are often run by
// others. A token names its tenant, and only its hash is stored. These wait for the disk.
#pragma once

#include "enclave/tenants/tenant.h"

#define METRICS_TOKENS_MAX 64

// Whether it has the prefix of such a token.
bool metrics_token_is_one(struct slice token);
// Gives the token's tenant, held.
RESULT metrics_token_verify(struct slice token, struct tenant **out, struct err *err);

// For a tenant whose state is open. The first two write a JSON object, and the elements of an array.
RESULT metrics_token_issue(struct tenant *tenant, struct slice label, struct buf *out, struct err *err);
RESULT metrics_tokens_list(const struct tenant *tenant, struct buf *out, struct err *err);
RESULT metrics_token_revoke(struct tenant *tenant, struct slice id, struct err *err);
