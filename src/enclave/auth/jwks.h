// An issuer's public keys (RFC 7517), and checking a token's signature with them. It does no I/O.
#pragma once

#include "base/list.h"
#include "enclave/auth/jwt.h"

#define JWKS_KEYS_MAX 32
#define JWKS_KEY_ID_MAX_BYTES 255
#define JWKS_RSA_MIN_BITS 2048
#define JWKS_RSA_MAX_BITS 4096

struct account;
struct jwk;

// Zeroed memory holds no keys.
struct jwks {
    struct list keys;
};

void jwks_free(struct jwks *jwks);
// Keeps the P-256 and RSA keys that may sign, and fails if there is none. `account` pays for them until they are freed.
RESULT jwks_parse(struct slice document, struct account *account, struct jwks *out, struct err *err);
// Replaces the keys of `to`, and leaves `from` empty.
void jwks_move(struct jwks *to, struct jwks *from);

// The key that the token names, or the first if it names none. NULL if there is none.
const struct jwk *jwks_find(const struct jwks *jwks, const struct jwt *jwt);
// The key decides the algorithm, and the token must agree. ERR_MALFORMED refuses the token. It takes no steps.
RESULT jwk_verify(const struct jwk *key, const struct jwt *jwt, struct err *err);
