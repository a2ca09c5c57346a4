// How a store's key is kept in the store's header. docs/storage.md has the format.
//
// A tenant's key is wrapped twice. One wrapping opens by itself, but only on this platform and under today's security
// settings. The other opens with the tenant's recovery key together with its token: without the token in it, whoever
// learnt the public recovery key could plant a key of their own. The key of the list of tenants opens with either the
// platform's key or the admin token, so the operator can replace one of those at a time.
#pragma once

#include "enclave/trust/crypto.h"

#define KEYRING_HEADER_MAX_BYTES (16 * KIB)
#define KEYRING_SHARE_BYTES 32

// Call it after posture_finish.
RESULT keyring_init(const struct key *sealing_key, struct slice admin_token, struct err *err);

// ERR_UNSUPPORTED if a later version wrote the header, and ERR_HOST if it is none of ours.
RESULT keyring_check_format(struct slice header, struct err *err);
// A header that holds no key.
void keyring_put_format(struct buf *header);

RESULT keyring_wrap_for_operator(const struct key *key, struct buf *header, struct err *err);
// ERR_LOCKED if neither wrapping opens. `is_current` says whether both did.
RESULT keyring_unwrap_for_operator(struct slice header, struct key *key, bool *is_current, struct err *err);

// `owner` says whose store it is, so that a header is of no use in another.
RESULT keyring_wrap(const struct key *key, struct slice owner, struct slice token, struct buf *header, struct err *err);
// ERR_LOCKED if the platform's key or the security settings have changed.
RESULT keyring_unwrap(struct slice header, struct slice owner, struct key *key, struct err *err);

// The public key with which the tenant's recovery key makes the secret for keyring_recover. Empty if there is none.
struct slice keyring_recovery_share(struct slice header);
RESULT keyring_recover(struct slice header, struct slice owner, struct slice token, const struct key *shared,
                       struct key *key, struct err *err);
// The security settings under which the key was last wrapped.
RESULT keyring_last_posture(struct slice header, struct slice owner, struct slice token, struct buf *json,
                            struct err *err);
