#include "enclave/apps/app.h"

#include <stdlib.h>

static struct tree apps;

static struct app *with_name(struct slice name) {
    return TREE_ENTRY_OF(tree_find_name(&apps, name), struct app, by_name);
}

result app_check_name_is_free(const struct tenant *tenant, const struct name *name, struct err *err) {
    const struct app *app = with_name(name_slice(name));
    REQUIRE(!app || app->tenant == tenant, err, ERR_CONFLICT, "the name '%s' belongs to another tenant's app",
            name->text);
    return OK;
}

static result app_new(const struct name *name, struct tenant *tenant, struct app **out, struct err *err) {
    struct app *app = malloc(sizeof *app);
    REQUIRE_MEMORY(app, err);
    *app = (struct app){.name = *name, .tenant = tenant, .output.account = &app->account, .references = 1};
    share_init(&app->share, &tenant->share);
    account_init(&app->account, &tenant->account, "the app's share of memory", SIZE_MAX);
    account_init(&app->guests, &app->account, "the app's memory limit", 0);
    account_init(&app->inbox, &tenant->inbox, "the app's memory for waiting requests", SIZE_MAX);
    app->by_name.name = app->in_tenant.name = name_slice(&app->name);
    tree_insert(&apps, &app->by_name);
    tree_insert(&tenant->apps, &app->in_tenant);
    *out = app;
    return OK;
}

result app_install(const struct name *name, struct release *release, struct app **out, bool *has_replaced,
                   struct err *err) {
    TRY(app_check_name_is_free(release->tenant, name, err));
    *out = with_name(name_slice(name));
    *has_replaced = *out;
    if (*has_replaced) {
        release_drop((*out)->release);
    } else {
        TRY(app_new(name, release->tenant, out, err));
    }
    (*out)->release = release_hold(release);
    gates_retry();
    return OK;
}

void app_remove(struct app *app) {
    tree_remove(&apps, &app->by_name);
    tree_remove(&app->tenant->apps, &app->in_tenant);
    release_drop(TAKE(app->release));
    app_drop(app);
    gates_retry();
}

result app_find(struct slice name, struct app **out, struct err *err) {
    *out = with_name(name);
    REQUIRE(*out, err, ERR_NOT_FOUND, "there is no app '%s'", PRINTABLE(name));
    return OK;
}

struct app *app_after(const struct tenant *tenant, struct slice name) {
    return TREE_ENTRY_OF(tree_after_name(&tenant->apps, name), struct app, in_tenant);
}

struct app *app_hold(struct app *app) {
    app->references++;
    return app;
}

void app_drop(struct app *app) {
    if (--app->references) {
        return;
    }
    guest_output_free(&app->output);
    arena_disown(&app->inbox);
    arena_disown(&app->account);
    share_end(&app->share);
    free(app);
}
