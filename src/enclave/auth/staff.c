#include "enclave/auth/staff.h"

#include "enclave/auth/issuer.h"
#include "enclave/auth/words.h"

static struct issuer *provider;

result staff_init(struct slice issuer, struct slice audience, size_t waiting_bytes, struct err *err) {
    struct issuer_options options = {.url = issuer, .audience = audience, .waiting_bytes = waiting_bytes};
    return issuer.len || audience.len ? issuer_new(&options, &provider, err) : OK;
}

bool staff_may_own(struct slice token) {
    return provider && slice_contains(token, '.');
}

result staff_verify(struct slice token, enum staff_role *out, struct err *err) {
    DEFER(caller_free) struct caller caller = {0};
    TRY(issuer_verify(provider, token, &caller, err));
    struct slice roles = buf_slice(&caller.roles);
    *out = words_contain(roles, SLICE(STAFF_MONITORING_ROLE)) ? STAFF_MONITORING : STAFF_NONE;
    *out = words_contain(roles, SLICE(STAFF_MANAGER_ROLE)) ? STAFF_MANAGER : *out;
    return OK;
}
