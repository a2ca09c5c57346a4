// Tokens that reach one collection. A token names its tenant and the collection's id, and only its hash is stored.
// These wait for the disk.
#pragma once

#include "enclave/docs/collection.h"

#define COLLECTION_TOKENS_MAX 256

// Whether it has the prefix of such a token.
bool collection_token_is_one(struct slice token);
// Gives the token's collection, held. It does not ask whether the tenant is suspended.
RESULT collection_token_verify(struct slice token, struct collection **collection, enum collection_access *access,
                               struct err *err);

// Writes a JSON object with the token, which is never shown again.
RESULT collection_token_issue(struct collection *collection, enum collection_access access, struct slice label,
                              struct buf *out, struct err *err);
// Writes the elements of a JSON array.
RESULT collection_tokens_list(const struct collection *collection, struct buf *out, struct err *err);
RESULT collection_token_revoke(struct collection *collection, struct slice id, struct err *err);
