// A JSON Web Token (RFC 7519): its parts and its claims. It does no I/O, and jwks.h checks the signature.
#pragma once

#include "enclave/auth/caller.h"
#include "enclave/json/lookup.h"

// An issuer's clock may be this far ahead of ours. Expiry gets no such grace.
#define JWT_EARLY_MAX_S 10

enum jwt_algorithm {
    JWT_ES256 = 1,
    JWT_RS256,
};

// DEFER(jwt_free) struct jwt jwt = {0}.
struct jwt {
    enum jwt_algorithm algorithm;
    struct buf key_id;         // empty if it names no key
    struct slice signed_part;  // borrowed from the token
    struct buf signature;
    struct buf payload;
    struct lookup claims;  // in `payload`
};

void jwt_free(struct jwt *jwt);

// These refuse a token with ERR_MALFORMED, and a message that repeats nothing of what was expected.
RESULT jwt_parse(struct slice token, struct jwt *out, struct err *err);
RESULT jwt_check_claims(const struct jwt *jwt, struct slice issuer, struct slice audience, uint64_t now_s,
                        struct err *err);
// Only for a token whose signature is good. `out` is unknown until then.
RESULT jwt_read_caller(const struct jwt *jwt, struct slice roles_claim, struct caller *out, struct err *err);

const char *jwt_algorithm_name(enum jwt_algorithm algorithm);
