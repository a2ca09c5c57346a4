#include "enclave/attest/binding.h"

#include "attest/ratls.h"
#include "enclave/task/task.h"
#include "enclave/task/timer.h"

#include <stdlib.h>
#include <string.h>

#define TOLD_AT_ONCE 64

struct cohort {
    struct digest claims;
    bool has_ended;
    struct list untold;
    struct timer telling;
    size_t references;  // its members, and one more until all have been told
    size_t app_len;
    uint8_t app[];
};

static void cohort_drop(struct cohort *cohort) {
    if (!--cohort->references) {
        free(cohort);
    }
}

static void tell_some(struct timer *timer) {
    struct cohort *cohort = CONTAINER_OF(timer, struct cohort, telling);
    for (size_t i = 0; i < TOLD_AT_ONCE && cohort->untold.first; i++) {
        struct binding *binding = CONTAINER_OF(cohort->untold.first, struct binding, node);
        list_remove(&binding->node);
        binding->on_end(binding);
    }
    if (cohort->untold.first) {
        timer_set(timer, task_now_ns() + TASK_SLICE_NS);
    } else {
        cohort_drop(cohort);
    }
}

result cohort_new(const struct claims *claims, struct cohort **out, struct err *err) {
    struct slice app = claims_find(claims, OID_APP_NAME);
    ASSERT(app.len);
    *out = malloc(sizeof **out + app.len);
    REQUIRE_MEMORY(*out, err);
    **out = (struct cohort){.claims = claims->digest, .telling.fire = tell_some, .references = 1, .app_len = app.len};
    memcpy((*out)->app, app.data, app.len);
    return OK;
}

void cohort_end(struct cohort *cohort) {
    cohort->has_ended = true;
    timer_set(&cohort->telling, task_now_ns());
}

void binding_join(struct binding *binding, struct cohort *cohort) {
    ASSERT(!binding->cohort && !cohort->has_ended);
    binding->cohort = cohort;
    cohort->references++;
    list_push(&cohort->untold, &binding->node);
}

void binding_leave(struct binding *binding) {
    list_remove(&binding->node);
    if (binding->cohort) {
        cohort_drop(TAKE(binding->cohort));
    }
}

bool binding_has_ended(const struct binding *binding) {
    return binding->cohort && binding->cohort->has_ended;
}

struct slice binding_app(const struct binding *binding) {
    return binding->cohort ? slice_new(binding->cohort->app, binding->cohort->app_len) : (struct slice){0};
}

static result check_unchanged(const struct binding *binding, bool is_unchanged, struct err *err) {
    REQUIRE(is_unchanged, err, ERR_MISDIRECTED,
            "the app '%s' has changed since this connection was made; connect and verify again",
            PRINTABLE(binding_app(binding)));
    return OK;
}

result binding_check_app(const struct binding *binding, struct slice app, struct err *err) {
    REQUIRE(!binding->cohort || slice_equal(binding_app(binding), app), err, ERR_MISDIRECTED,
            "this connection was made for the app '%s', and reaches no other", PRINTABLE(binding_app(binding)));
    return check_unchanged(binding, !binding_has_ended(binding), err);
}

result binding_check_claims(const struct binding *binding, const struct claims *claims, struct err *err) {
    bool has_no_claims = !binding->cohort || binding->is_unattested;
    return check_unchanged(binding, has_no_claims || digest_equal(&binding->cohort->claims, &claims->digest), err);
}

result binding_check_attested(const struct binding *binding, struct err *err) {
    REQUIRE(!binding->is_unattested, err, ERR_MISDIRECTED,
            "this host name has its owner's certificate, so it cannot be attested and serves only the app; connect to "
            "one of the server's own names");
    return OK;
}
