#include "enclave/apps/permit.h"

#include "enclave/auth/call_tokens.h"
#include "enclave/auth/words.h"

static void forget_caller(struct permit *permit) {
    caller_free(&permit->caller);
    release_dropp(&permit->release);
    permit->release = NULL;
}

void permit_end(struct permit *permit) {
    forget_caller(permit);
    buf_free(&permit->token);
}

void permit_offer(struct permit *permit, struct slice token) {
    permit_end(permit);
    permit->token = buf_with_limit(CALLER_TOKEN_MAX_BYTES);
    buf_put(&permit->token, token);
}

static result identify(struct slice token, const struct app *app, const struct release *release, struct caller *out,
                       struct err *err) {
    struct digest id;
    TRY(crypto_hash(token, &id, err));
    if (digest_equal(&id, &app->tenant->id)) {
        *out = caller_new(CALLER_OWNER);
        buf_put(&out->subject, name_slice(&app->tenant->name));
        return buf_finish(&out->subject, "the caller's name", err);
    }
    return release->issuer ? issuer_verify(release->issuer, token, out, err)
                           : call_tokens_verify(&app->data, token, out, err);
}

static result verify(struct permit *permit, const struct app *app, struct release *release, struct err *err) {
    if (permit->release == release) {
        return OK;
    }
    forget_caller(permit);
    REQUIRE(permit->token.failure != ERR_LIMIT, err, ERR_UNAUTHENTICATED,
            "app auth failed: the token is longer than the limit of %zu bytes", CALLER_TOKEN_MAX_BYTES);
    TRY(buf_finish(&permit->token, "the token", err));
    REQUIRE(permit->token.len, err, ERR_UNAUTHENTICATED,
            "authentication required: send %s as 'Authorization: Bearer TOKEN'",
            release->issuer ? "a token from the app's identity provider" : "a call token from the app's owner");
    TRY_CTX(identify(buf_slice(&permit->token), app, release, &permit->caller, err), err, "app auth failed");
    permit->release = release_hold(release);
    return OK;
}

static result judge(const struct caller *caller, const struct rule *rule, struct policy policy, struct err *err) {
    // The tenant could replace the app, so no policy can hold it back.
    if (caller->kind == CALLER_OWNER || policy.kind == POLICY_AUTHENTICATED) {
        return OK;
    }
    if (policy.kind == POLICY_OWNER) {
        REQUIRE(caller->kind == CALLER_OIDC && words_contain(rule_get(rule, RULE_OWNERS), buf_slice(&caller->subject)),
                err, ERR_DENIED, "owner-only: the caller is not an owner of the app");
        return OK;
    }
    REQUIRE(policy.kind == POLICY_ROLE && words_overlap(policy.roles, buf_slice(&caller->roles)), err, ERR_DENIED,
            "access denied: the caller has none of the roles that this needs");
    return OK;
}

static result check(struct permit *permit, const struct app *app, struct release *release, struct policy policy,
                    struct err *err) {
    if (policy.kind == POLICY_PUBLIC) {
        forget_caller(permit);
        return OK;
    }
    // The policy lies in the release.
    DEFER(release_dropp) struct release *held = release_hold(release);
    TRY(verify(permit, app, held, err));
    return judge(&permit->caller, &held->settings.rule, policy, err);
}

result permit_call(struct permit *permit, const struct app *app, struct release *release, struct function_name function,
                   struct err *err) {
    return check(permit, app, release, rule_for_function(&release->settings.rule, function), err);
}

result permit_schema(struct permit *permit, const struct app *app, struct release *release, struct err *err) {
    return check(permit, app, release, rule_for_schema(&release->settings.rule), err);
}
