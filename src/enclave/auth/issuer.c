#include "enclave/auth/issuer.h"

#include "enclave/auth/discovery.h"
#include "enclave/auth/jwks.h"
#include "enclave/clock/clock.h"

#include <stdlib.h>

// This long before the keys expire, a call has them fetched again without waiting for that.
#define REFRESH_AHEAD_S 600
// For callers who wait for the platform's keys, and have no tenant to pay for them.
#define PLATFORM_INBOX_BYTES (2 * MIB)

struct issuer {
    struct buf url;
    struct buf jwks_uri;
    struct buf audience;
    struct buf roles_claim;
    struct tenant *tenant;
    struct host_list own_host;
    struct egress *egress;
    struct account inbox;
    size_t waiting_bytes;

    struct jwks keys;
    uint64_t expiry_ns;
    uint64_t ration_ns;  // when all fetches so far will have been paid off
    bool is_fetching;
    struct waitq fetched;
    struct err failure;  // of the last fetch that failed
    size_t references;
};

void issuer_drop(struct issuer *issuer) {
    if (--issuer->references) {
        return;
    }
    jwks_free(&issuer->keys);
    if (issuer->egress) {
        egress_free(issuer->egress);
    }
    host_list_free(&issuer->own_host);
    buf_free(&issuer->url);
    buf_free(&issuer->jwks_uri);
    buf_free(&issuer->audience);
    buf_free(&issuer->roles_claim);
    tenant_dropp(&issuer->tenant);
    free(issuer);
}

DEFINE_FREEP(struct issuer, issuer_drop)

static result copy_text(struct buf *to, struct slice text, struct err *err) {
    *to = buf_with_limit(URL_MAX_BYTES);
    buf_put(to, text);
    return buf_finish(to, "an OIDC setting", err);
}

// The operator may name an issuer on its own network. A tenant needs the operator's leave, as for any fetch.
static result open_egress(struct issuer *issuer, struct authority host, struct err *err) {
    static const uint64_t one_connection = 1;
    DEFER(buf_free) struct buf pattern = buf_with_limit(URL_MAX_BYTES);
    if (!issuer->tenant) {
        host.port = 0;
        authority_put(&pattern, &host);
        TRY(host_list_add_pattern(&issuer->own_host, buf_slice(&pattern), err));
    }
    struct egress_policy policy = {
        .private_hosts = issuer->tenant ? &issuer->tenant->terms.private_hosts : &issuer->own_host,
        .connections_max = &one_connection,
    };
    return egress_new(policy, &issuer->egress, err);
}

result issuer_new(const struct issuer_options *options, struct issuer **out, struct err *err) {
    struct url url;
    if (options->jwks_uri.len) {
        TRY_CTX(url_parse(options->jwks_uri, &url, err), err, "the OIDC jwks_uri");
    }
    TRY_CTX(url_parse(options->url, &url, err), err, "the OIDC issuer");
    REQUIRE(options->audience.len, err, ERR_MALFORMED, "the OIDC audience is missing");
    struct tenant *tenant = options->tenant;
    DEFER(issuer_dropp) struct issuer *issuer = malloc(sizeof *issuer);
    REQUIRE_MEMORY(issuer, err);
    *issuer = (struct issuer){
        .tenant = tenant ? tenant_hold(tenant) : NULL, .waiting_bytes = options->waiting_bytes, .references = 1};
    account_init(&issuer->inbox, tenant ? &tenant->inbox : ledger_system(), "the memory for callers who wait for keys",
                 tenant ? SIZE_MAX : PLATFORM_INBOX_BYTES);
    TRY(copy_text(&issuer->url, options->url, err));
    TRY(copy_text(&issuer->jwks_uri, options->jwks_uri, err));
    TRY(copy_text(&issuer->audience, options->audience, err));
    TRY(copy_text(&issuer->roles_claim, options->roles_claim, err));
    TRY(open_egress(issuer, url.authority, err));
    *out = TAKE(issuer);
    return OK;
}

static result fetch_keys(struct issuer *issuer, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_FETCH);
    struct account *account = issuer->tenant ? &issuer->tenant->account : ledger_system();
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){
        issuer->tenant ? &issuer->tenant->share : NULL, account, task_now_ns() + ISSUER_FETCH_MAX_S * NS_PER_S});
    DEFER(charge_end) struct charge stack = {0};
    DEFER(buf_free) struct buf document = {0};
    DEFER(jwks_free) struct jwks keys = {0};
    TRY(charge_begin(&stack, account, TASK_STACK_BYTES, err));
    TRY(discovery_fetch_keys(issuer->egress, buf_slice(&issuer->url), buf_slice(&issuer->jwks_uri), &document, err));
    TRY(jwks_parse(buf_slice(&document), account, &keys, err));
    jwks_move(&issuer->keys, &keys);
    issuer->expiry_ns = task_now_ns() + ISSUER_KEYS_LIFETIME_S * NS_PER_S;
    return OK;
}

static void run_fetch(void *argument) {
    DEFER(issuer_dropp) struct issuer *issuer = argument;
    struct err cause;
    if (failed(fetch_keys(issuer, &cause))) {
        issuer->failure = cause;
    }
    issuer->is_fetching = false;
    waitq_wake_all(&issuer->fetched);
}

static void start_fetch_if_allowed(struct issuer *issuer) {
    const uint64_t interval_ns = ISSUER_FETCH_INTERVAL_S * NS_PER_S;
    if (issuer->is_fetching || issuer->ration_ns > task_now_ns() + (ISSUER_FETCH_BURST - 1) * interval_ns ||
        failed(task_spawn(share_root(), run_fetch, issuer, NULL, &issuer->failure))) {
        return;
    }
    issuer->ration_ns = max_u64(issuer->ration_ns, task_now_ns()) + interval_ns;
    issuer->is_fetching = true;
    issuer->references++;
}

// Expired keys are never used, or the host could keep a withdrawn key alive by cutting the network.
static const struct jwk *current_key(const struct issuer *issuer, const struct jwt *jwt) {
    return task_now_ns() < issuer->expiry_ns ? jwks_find(&issuer->keys, jwt) : NULL;
}

static result await_fetch(struct issuer *issuer, struct err *err) {
    DEFER(charge_end) struct charge waiting = {0};
    TRY(charge_begin(&waiting, &issuer->inbox, issuer->waiting_bytes, err));
    // Only the end of a fetch wakes the queue, and one fetch is all that a caller waits for.
    return task_wait(&issuer->fetched, NO_DEADLINE, err);
}

static result check_signature(struct issuer *issuer, const struct jwt *jwt, struct err *err) {
    if (!current_key(issuer, jwt) || task_now_ns() + REFRESH_AHEAD_S * NS_PER_S > issuer->expiry_ns) {
        start_fetch_if_allowed(issuer);
    }
    TRY(!current_key(issuer, jwt) && issuer->is_fetching ? await_fetch(issuer, err) : OK);
    REQUIRE(task_now_ns() < issuer->expiry_ns, err, ERR_BUSY, "cannot get the identity provider's keys: %s",
            issuer->failure.message);
    const struct jwk *key = current_key(issuer, jwt);
    REQUIRE(key, err, ERR_MALFORMED, "the token names a key (kid) that its issuer does not list");
    return jwk_verify(key, jwt, err);
}

static result verify(struct issuer *issuer, struct slice token, struct caller *out, struct err *err) {
    DEFER(jwt_free) struct jwt jwt = {0};
    TRY(jwt_parse(token, &jwt, err));
    // These come first because they are cheap, and so that only a plausible token can cause a fetch.
    TRY(clock_check(err));
    TRY(jwt_check_claims(&jwt, buf_slice(&issuer->url), buf_slice(&issuer->audience), clock_wall_ns() / NS_PER_S, err));
    TRY(check_signature(issuer, &jwt, err));
    return jwt_read_caller(&jwt, buf_slice(&issuer->roles_claim), out, err);
}

result issuer_verify(struct issuer *issuer, struct slice token, struct caller *out, struct err *err) {
    result verified = verify(issuer, token, out, err);
    REQUIRE(verified.code != ERR_MALFORMED && verified.code != ERR_LIMIT, err, ERR_UNAUTHENTICATED, "%s", err->message);
    return verified;
}
