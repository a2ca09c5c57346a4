#include "enclave/apps/app.h"

#include "enclave/apps/client_certs.h"
#include "enclave/apps/hostnames.h"
#include "enclave/attest/binding.h"

#include <stdlib.h>

static struct tree apps;
static uint64_t version;

struct app *app_with_name(struct slice name) {
    return TREE_ENTRY_OF(tree_find_name(&apps, name), struct app, by_name);
}

result app_new(const struct name *name, struct tenant *tenant, const struct app_id *id, struct app **out,
               struct err *err) {
    REQUIRE(!app_with_name(name_slice(name)), err, ERR_CONFLICT, "the name '%s' belongs to another tenant's app",
            name->text);
    struct app *app = malloc(sizeof *app);
    REQUIRE_MEMORY(app, err);
    *app = (struct app){
        .name = *name, .tenant = tenant_hold(tenant), .data = {tenant->store, *id}, .output.account = &app->account};
    share_init(&app->share, &tenant->share);
    account_init(&app->account, &tenant->account, "the app's share of memory", SIZE_MAX);
    account_init(&app->guests, &app->account, "the app's memory limit", 0);
    account_init(&app->inbox, &tenant->inbox, "the app's memory for waiting requests", SIZE_MAX);
    app->by_name.name = app->in_tenant.name = name_slice(&app->name);
    tree_insert(&apps, &app_hold(app)->by_name);
    tree_insert(&tenant->apps, &app->in_tenant);
    *out = app_hold(app);
    return OK;
}

void app_set_release(struct app *app, struct release *release) {
    const struct release *old = app->release;
    version += !old || !release || !digest_equal(&old->upload_hash, &release->upload_hash);
    if (app->cohort && (!old || !release || !digest_equal(&old->claims.digest, &release->claims.digest))) {
        cohort_end(TAKE(app->cohort));
    }
    release_dropp(&app->release);
    app->release = release ? release_hold(release) : NULL;
    // As with secrets, a call can outlive its release, and must not use what was set for a stricter one.
    if (release && !rule_has(&release->settings.rule, RULE_UNRULED)) {
        egress_use_client_certs(release->egress, &app->client_certs);
    }
    gates_retry();
}

void app_unlist(struct app *app) {
    tree_remove(&apps, &app->by_name);
    tree_remove(&app->tenant->apps, &app->in_tenant);
    hostnames_unlist(app);
    app_set_release(app, NULL);
    waitq_wake_all(&app->output.changed);
    app_drop(app);
}

result app_find(struct slice name, struct app **out, struct err *err) {
    *out = app_with_name(name);
    REQUIRE(*out && (*out)->release, err, ERR_NOT_FOUND, "there is no app '%s'", PRINTABLE(name));
    return OK;
}

struct app *app_after(const struct tenant *tenant, struct slice name) {
    return tenant ? TREE_ENTRY_OF(tree_after_name(&tenant->apps, name), struct app, in_tenant)
                  : TREE_ENTRY_OF(tree_after_name(&apps, name), struct app, by_name);
}

uint64_t apps_version(void) {
    return version;
}

struct app *app_hold(struct app *app) {
    app->references++;
    return app;
}

void app_drop(struct app *app) {
    if (--app->references) {
        return;
    }
    hostnames_free(app);
    client_certs_free(app);
    guest_output_free(&app->output);
    counters_free(&app->counters, &app->account);
    arena_disown(&app->inbox);
    arena_disown(&app->account);
    share_end(&app->share);
    tenant_drop(app->tenant);
    free(app);
}
