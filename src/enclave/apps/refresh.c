#include "enclave/apps/refresh.h"

#include "enclave/apps/catalog.h"

#include <stdlib.h>

struct refresh {
    struct app *app;
    struct waitq finished;
    struct err failure;
    size_t references;
};

static void refresh_drop(struct refresh *refresh) {
    if (!--refresh->references) {
        free(refresh);
    }
}

DEFINE_FREEP(struct refresh, refresh_drop)

static result rebuild(struct app *app, struct err *err) {
    if (!app->release) {
        return OK;
    }
    DEFER(release_dropp) struct release *stale = release_hold(app->release);
    DEFER(release_settings_free) struct release_settings settings = {0};
    DEFER(release_dropp) struct release *release = NULL;
    TRY(release_settings_copy(&stale->settings, &settings, err));
    TRY(release_new(app->tenant, &settings, &release, err));
    release->upload = stale->upload;
    release->upload_hash = stale->upload_hash;
    release->owns_upload = false;
    DEFER(component_freep) struct component *outline = NULL;
    TRY(release_build(release, NULL, &outline, err));
    TRY(release_apply_settings(release, err));
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&app->tenant->changing, &turn, err));
    return app->release == stale ? catalog_replace_code(app, release, err) : OK;
}

static void run(void *argument) {
    DEFER(refresh_dropp) struct refresh *refresh = argument;
    DEFER(app_dropp) struct app *app = refresh->app;
    TASK_ACTIVITY(ACTIVITY_DEPLOY);
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){&app->tenant->share, &app->tenant->account});
    struct err cause;
    if (failed(rebuild(app, &cause))) {
        refresh->failure = cause;
    }
    app->refresh = NULL;
    waitq_wake_all(&refresh->finished);
}

static result start(struct app *app, struct err *err) {
    DEFER(refresh_dropp) struct refresh *refresh = malloc(sizeof *refresh);
    REQUIRE_MEMORY(refresh, err);
    *refresh = (struct refresh){.app = app, .references = 1};
    TRY(task_spawn(share_root(), run, refresh, NULL, err));
    app_hold(app)->refresh = TAKE(refresh);
    return OK;
}

result refresh_await(struct app *app, struct err *err) {
    if (!app->release || !app->release->is_stale) {
        return OK;
    }
    DEFER(charge_end) struct charge waiting = {0};
    TRY(charge_begin(&waiting, &app->inbox, request_cost_bytes(), err));
    TRY(app->refresh ? OK : start(app, err));
    DEFER(refresh_dropp) struct refresh *refresh = app->refresh;
    refresh->references++;
    while (app->refresh == refresh) {
        refresh->finished.cause = WAIT_COMPILER;
        TRY(task_wait(&refresh->finished, NO_DEADLINE, err));
    }
    bool may_pass = refresh->failure.code == ERR_MEMORY || refresh->failure.code == ERR_BUSY;
    REQUIRE(!refresh->failure.code, err, may_pass ? ERR_BUSY : ERR_IO, "cannot compile the app's code again: %s",
            refresh->failure.message);
    return OK;
}
