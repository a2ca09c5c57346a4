// A small sealed message: a random salt, the ciphertext, and its tag. Each has a key of its own, derived from the salt
// and its purpose, so no counter is needed and an envelope opens only for the purpose that it was made for.
#pragma once

#include "enclave/trust/crypto.h"

// Appends the envelope to `out`.
RESULT envelope_seal(const struct key *key, const char *purpose, struct slice plain, struct buf *out, struct err *err);
// Replaces the contents of `out`. ERR_HOST if it was altered, or sealed under another key or for another purpose.
RESULT envelope_open(const struct key *key, const char *purpose, struct slice sealed, struct buf *out, struct err *err);
