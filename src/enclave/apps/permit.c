#include "enclave/apps/permit.h"

#include "enclave/apps/configuration.h"
#include "enclave/auth/call_tokens.h"
#include "enclave/auth/staff.h"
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

// Without owners there is nobody whom a token could prove to be one, and the function's own policy decides.
static bool is_for_owners(const struct release *release, struct function_name function) {
    return configuration_is_done_by(release, function) &&
           (rule_has(&release->settings.rule, RULE_OWNERS) ||
            extras_get(&release->settings.extras, EXTRA_PLATFORM_ID).len);
}

static bool is_platform_owner(const struct caller *caller, const struct release *release) {
    return words_contain(rule_get(&release->settings.rule, RULE_OWNERS), buf_slice(&caller->subject)) ||
           staff_runs_app(caller, extras_get(&release->settings.extras, EXTRA_PLATFORM_ID));
}

static result check_configurer(struct permit *permit, const struct app *app, struct release *release, struct err *err) {
    struct slice token = buf_slice(&permit->token);
    // The operator chooses the platform's provider, so its tokens count only in the operator's own apps.
    if (tenant_is_operator(app->tenant) && staff_may_own(token) && permit->release != release) {
        forget_caller(permit);
        result verified = staff_identify(token, &permit->caller, err);
        if (!failed(verified)) {
            REQUIRE(is_platform_owner(&permit->caller, release), err, ERR_DENIED,
                    "the caller is no owner or admin of the app");
            buf_clear(&permit->caller.roles);  // they grant nothing inside an app
            return OK;
        }
        TRY(release->issuer ? OK : verified);
    }
    return check(permit, app, release, (struct policy){POLICY_OWNER}, err);
}

bool permit_needs_token(const struct release *release, struct function_name function) {
    return is_for_owners(release, function) ||
           rule_for_function(&release->settings.rule, function).kind != POLICY_PUBLIC;
}

result permit_identify(struct permit *permit, const struct app *app, struct release *release, struct err *err) {
    return check(permit, app, release, (struct policy){POLICY_AUTHENTICATED}, err);
}

result permit_call(struct permit *permit, const struct app *app, struct release *release, struct function_name function,
                   struct err *err) {
    DEFER(release_dropp) struct release *held = release_hold(release);
    if (is_for_owners(held, function)) {
        TRY_CTX(check_configurer(permit, app, held, err), err, "configure is owner/admin-only");
    } else {
        TRY(check(permit, app, held, rule_for_function(&held->settings.rule, function), err));
    }
    REQUIRE(!*app->frozen_because, err, ERR_DENIED, "app frozen: %s", app->frozen_because);
    return configuration_check_call(app, held, function, err);
}

result permit_schema(struct permit *permit, const struct app *app, struct release *release, struct err *err) {
    return check(permit, app, release, rule_for_schema(&release->settings.rule), err);
}
