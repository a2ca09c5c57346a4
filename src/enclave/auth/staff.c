#include "enclave/auth/staff.h"

#include "enclave/auth/issuer.h"
#include "enclave/auth/words.h"

#define AUDIENCE_MAX_BYTES (2 * KIB)

static struct issuer *provider;
static struct buf own_audience = {.limit = AUDIENCE_MAX_BYTES};

result staff_init(struct slice issuer, struct slice audience, size_t waiting_bytes, struct err *err) {
    struct issuer_options options = {.url = issuer, .audience = audience, .waiting_bytes = waiting_bytes};
    buf_put(&own_audience, audience);
    TRY(buf_finish(&own_audience, "--oidc-audience", err));
    return issuer.len || audience.len ? issuer_new(&options, &provider, err) : OK;
}

bool staff_may_own(struct slice token) {
    return provider && slice_contains(token, '.');
}

result staff_identify(struct slice token, struct caller *out, struct err *err) {
    return issuer_verify(provider, token, out, err);
}

bool staff_runs_app(const struct caller *caller, struct slice app_id) {
    for (struct slice rest = buf_slice(&caller->roles), role; app_id.len && slice_take_prefixed(&rest, &role);) {
        if (slice_equal(slice_take_up_to(&role, own_audience.len), buf_slice(&own_audience)) &&
            slice_skip_prefix(&role, ":app:") && slice_equal(slice_take_field(&role, ':'), app_id) &&
            (slice_is(role, "owner") || slice_is(role, "admin"))) {
            return true;
        }
    }
    return false;
}

result staff_verify(struct slice token, enum staff_role *out, struct err *err) {
    DEFER(caller_free) struct caller caller = {0};
    TRY(staff_identify(token, &caller, err));
    struct slice roles = buf_slice(&caller.roles);
    *out = words_contain(roles, SLICE(STAFF_MONITORING_ROLE)) ? STAFF_MONITORING : STAFF_NONE;
    *out = words_contain(roles, SLICE(STAFF_MANAGER_ROLE)) ? STAFF_MANAGER : *out;
    return OK;
}
