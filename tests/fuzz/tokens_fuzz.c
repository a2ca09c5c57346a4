// JSON Web Tokens and key sets, RA-TLS messages, and dependency sets.
#include "attest/ratls.h"
#include "enclave/attest/dependencies.h"
#include "enclave/auth/jwks.h"
#include "enclave/auth/jwt.h"
#include "enclave/auth/words.h"
#include "enclave/memory/ledger.h"
#include "fuzz.h"
#include "wire/base64.h"

// The time of the seeds.
#define NOW_S 1800000000

// The claims are read whatever the signature, since an app's owner picks the issuer.
static void read_token(struct slice token, const struct jwks *keys) {
    DEFER(jwt_free) struct jwt jwt = {0};
    if (!fuzz_ok(jwt_parse(token, &jwt, fuzz_err))) {
        return;
    }
    const struct jwk *key = jwks_find(keys, &jwt);
    fuzz_try(key ? jwk_verify(key, &jwt, fuzz_err) : OK);
    fuzz_try(jwt_check_claims(&jwt, SLICE("https://id.test"), SLICE("shop"), NOW_S, fuzz_err));
    static const char *const roles_claims[] = {"", "roles", "groups"};
    for (size_t i = 0; i < COUNT_OF(roles_claims); i++) {
        DEFER(caller_free) struct caller caller = {0};
        if (fuzz_ok(jwt_read_caller(&jwt, slice_from_text(roles_claims[i]), &caller, fuzz_err))) {
            struct buf *json = fuzz_buf();
            words_put_json(buf_slice(&caller.roles), json);
            fuzz_expect_json(json);
        }
    }
}

static void keys_and_token(struct slice in) {
    struct account account;
    struct jwks keys = {0};
    account_init(&account, ledger_tenants(), "the keys' memory", SIZE_MAX);
    fuzz_try(jwks_parse(fuzz_part(&in), &account, &keys, fuzz_err));
    read_token(in, &keys);
    jwks_free(&keys);
    ASSERT(!account.used);
}

// The header and the claims as JSON, which mutates better than base64.
static void plain_token(struct slice in) {
    struct buf *token = fuzz_buf();
    for (int i = 0; i < 3; i++) {
        buf_put_text(token, i ? "." : "");
        base64_encode(BASE64_URL, fuzz_part(&in), token);
    }
    read_token(fuzz_copy(buf_slice(token)), &(struct jwks){0});
}

static void round_trip(result (*parse)(struct slice, struct ratls_message *, struct err *),
                       void (*put)(struct buf *, const struct ratls_message *), struct slice in) {
    DEFER(ratls_message_free) struct ratls_message message = {0};
    DEFER(ratls_message_free) struct ratls_message again = {0};
    if (fuzz_ok(parse(in, &message, fuzz_err))) {
        struct buf *written[] = {fuzz_buf(), fuzz_buf()};
        put(written[0], &message);
        fuzz_expect_json(written[0]);
        fuzz_must(parse(buf_slice(written[0]), &again, fuzz_err));
        put(written[1], &again);
        ASSERT(slice_equal(buf_slice(written[0]), buf_slice(written[1])));
    }
}

static void ratls(struct slice in) {
    round_trip(ratls_parse_request, ratls_put_request, in);
    round_trip(ratls_parse_reply, ratls_put_reply, in);
}

static void dependencies(struct slice in) {
    struct buf *sorted[] = {fuzz_buf(), fuzz_buf()};
    if (fuzz_ok(dependencies_sort(in, sorted[0], fuzz_err)) && sorted[0]->len) {
        fuzz_must(dependencies_sort(buf_slice(sorted[0]), sorted[1], fuzz_err));
        ASSERT(sorted[0]->len == in.len && sorted[1]->len == in.len);
    }
}

void fuzz_one(struct slice in) {
    static void (*const parsers[])(struct slice) = {keys_and_token, plain_token, ratls, dependencies};
    uint8_t choice = fuzz_u8(&in);
    parsers[choice % COUNT_OF(parsers)](fuzz_copy(in));
}
