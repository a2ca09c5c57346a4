#include "enclave/auth/jwt.h"

#include "enclave/auth/words.h"
#include "enclave/task/task.h"
#include "wire/base64.h"

#define STANDARD_ROLES "roles"
#define REALM_ROLES "realm_access.roles"

void jwt_free(struct jwt *jwt) {
    buf_free(&jwt->key_id);
    buf_free(&jwt->signature);
    buf_free(&jwt->payload);
}

const char *jwt_algorithm_name(enum jwt_algorithm algorithm) {
    return algorithm == JWT_ES256 ? "ES256" : "RS256";
}

static result decode(struct slice part, struct buf *out, struct err *err) {
    *out = buf_with_limit(CALLER_TOKEN_MAX_BYTES);
    task_spend(part.len * BASE64_DIGIT_COST_NS);
    REQUIRE(part.len && base64_decode(BASE64_URL, part, out), err, ERR_MALFORMED, "the token is not a signed JWT");
    return buf_finish(out, "the token", err);
}

static result read_header(struct slice encoded, struct jwt *jwt, struct err *err) {
    DEFER(buf_free) struct buf text = {0};
    struct lookup header;
    TRY(decode(encoded, &text, err));
    TRY(lookup_checked_object(buf_slice(&text), "the token's header", &header, err));
    struct json_string string;
    TRY(lookup_member_string(header, "alg", &string, err));
    jwt->algorithm = json_string_equals(string, SLICE("ES256")) ? JWT_ES256 : JWT_RS256;
    REQUIRE(json_string_equals(string, slice_from_text(jwt_algorithm_name(jwt->algorithm))), err, ERR_MALFORMED,
            "the token must be signed with ES256 or RS256");
    // Whoever does not know an extension that is named here must refuse the token (RFC 7515, 4.1.11).
    struct lookup critical;
    TRY(lookup_member(header, SLICE("crit"), &critical, err));
    REQUIRE(critical.kind == JSON_NULL, err, ERR_MALFORMED, "the token needs an extension (crit)");
    TRY(lookup_member_string(header, "kid", &string, err));
    jwt->key_id = buf_with_limit(CALLER_TOKEN_MAX_BYTES);
    lookup_put_string(&jwt->key_id, string);
    return buf_finish(&jwt->key_id, "the token", err);
}

result jwt_parse(struct slice token, struct jwt *out, struct err *err) {
    struct slice header;
    struct slice payload;
    struct slice signature;
    REQUIRE(token.len <= CALLER_TOKEN_MAX_BYTES, err, ERR_MALFORMED, "the token is longer than the limit of %zu bytes",
            CALLER_TOKEN_MAX_BYTES);
    REQUIRE(slice_split_last(token, '.', &out->signed_part, &signature) &&
                slice_split(out->signed_part, '.', &header, &payload),
            err, ERR_MALFORMED, "the token is not a signed JWT");
    TRY(read_header(header, out, err));
    TRY(decode(signature, &out->signature, err));
    TRY(decode(payload, &out->payload, err));
    return lookup_checked_object(buf_slice(&out->payload), "the token's payload", &out->claims, err);
}

// A time may have a fraction, which is dropped. `seconds` stays as it is if the claim is absent.
static result read_time(const struct jwt *jwt, const char *claim, uint64_t *seconds, struct err *err) {
    struct lookup value;
    struct slice text = {0};
    TRY(lookup_member(jwt->claims, slice_from_text(claim), &value, err));
    if (value.kind == JSON_NULL) {
        return OK;
    }
    TRY(value.kind == JSON_NUMBER ? json_take_number(&value.at, &text, err) : OK);
    REQUIRE(!slice_contains(text, 'e') && !slice_contains(text, 'E') &&
                slice_to_u64(slice_take_field(&text, '.'), seconds),
            err, ERR_MALFORMED, "the token's %s is not a plain number of seconds", claim);
    return OK;
}

static result check_audience(const struct jwt *jwt, struct slice audience, struct err *err) {
    struct lookup claim;
    TRY(lookup_member(jwt->claims, SLICE("aud"), &claim, err));
    struct lookup_walk walk = {.has_item = true, .item = claim};
    TRY(claim.kind == JSON_ARRAY ? lookup_first(claim, &walk, err) : OK);
    while (walk.has_item) {
        struct json_string each;
        TRY(lookup_string(walk.item, &each, err));
        if (json_string_equals(each, audience)) {
            return OK;
        }
        walk.has_item = false;
        TRY(claim.kind == JSON_ARRAY ? lookup_next(&walk, err) : OK);
    }
    return FAIL(err, ERR_MALFORMED, "the token is for another audience (aud)");
}

result jwt_check_claims(const struct jwt *jwt, struct slice issuer, struct slice audience, uint64_t now_s,
                        struct err *err) {
    ASSERT(issuer.len && audience.len);
    struct json_string claimed;
    TRY(lookup_member_string(jwt->claims, "iss", &claimed, err));
    REQUIRE(json_string_equals(claimed, issuer), err, ERR_MALFORMED, "the token is from another issuer (iss)");
    TRY(check_audience(jwt, audience, err));
    uint64_t expiry_s = 0;
    uint64_t start_s = 0;
    TRY(read_time(jwt, "exp", &expiry_s, err));
    TRY(read_time(jwt, "nbf", &start_s, err));
    REQUIRE(expiry_s, err, ERR_MALFORMED, "the token has no expiry (exp)");
    REQUIRE(now_s < expiry_s, err, ERR_MALFORMED, "the token has expired (exp)");
    REQUIRE(start_s <= now_s + JWT_EARLY_MAX_S, err, ERR_MALFORMED, "the token is not valid yet (nbf)");
    return OK;
}

// Claims are often named by a URL, so a dot separates two keys only if no claim has the whole name.
static result find_claim(const struct jwt *jwt, struct slice name, struct lookup *out, struct err *err) {
    TRY(lookup_member(jwt->claims, name, out, err));
    if (out->kind != JSON_NULL || !slice_contains(name, '.')) {
        return OK;
    }
    for (*out = jwt->claims; name.len;) {
        TRY(lookup_member(*out, slice_take_field(&name, '.'), out, err));
    }
    return OK;
}

// The claim is an array of roles, or an object whose keys they are.
static result add_roles(const struct jwt *jwt, struct slice name, struct buf *roles, struct err *err) {
    struct lookup claim;
    struct lookup_walk walk;
    TRY(find_claim(jwt, name, &claim, err));
    TRY(lookup_first(claim, &walk, err));
    while (walk.has_item) {
        struct json_string role = walk.key;
        TRY(claim.kind == JSON_ARRAY ? lookup_string(walk.item, &role, err) : OK);
        if (role.len) {
            words_add_string(roles, role);
        }
        TRY(lookup_next(&walk, err));
    }
    return buf_finish(roles, "the token's roles", err);
}

result jwt_read_caller(const struct jwt *jwt, struct slice roles_claim, struct caller *out, struct err *err) {
    DEFER(caller_free) struct caller caller = caller_new(CALLER_OIDC);
    struct json_string subject;
    TRY(lookup_member_string(jwt->claims, "sub", &subject, err));
    lookup_put_string(&caller.subject, subject);
    TRY(buf_finish(&caller.subject, "the token's subject", err));
    if (roles_claim.len && !slice_is(roles_claim, STANDARD_ROLES) && !slice_is(roles_claim, REALM_ROLES)) {
        TRY(add_roles(jwt, roles_claim, &caller.roles, err));
    }
    TRY(add_roles(jwt, SLICE(STANDARD_ROLES), &caller.roles, err));
    TRY(add_roles(jwt, SLICE(REALM_ROLES), &caller.roles, err));
    *out = (struct caller){caller.kind, buf_move(&caller.subject), buf_move(&caller.roles)};
    return OK;
}
