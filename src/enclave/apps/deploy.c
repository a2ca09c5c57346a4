#include "enclave/apps/deploy.h"

#include "enclave/apps/access.h"
#include "enclave/apps/catalog.h"
#include "enclave/apps/secrets.h"
#include "enclave/compile/artifact.h"
#include "enclave/task/sliced.h"

static result store_upload(const struct deploy *deploy, struct release *release, struct store_reservation *disk,
                           struct err *err) {
    DEFER(hasher_free) struct hasher hasher = {0};
    DEFER(blob_writer_freep) struct blob_writer *writer = NULL;
    TRY(hasher_begin(&hasher, err));
    release->upload.name = blob_new_name();
    TRY(blob_writer_new(release->upload.name, &writer, err));
    for (;;) {
        struct slice piece;
        TRY(deploy->read(deploy->context, &piece, err));
        if (!piece.len) {
            break;
        }
        TRY(store_reserve(disk, piece.len, err));
        hasher_put(&hasher, piece);
        TRY(task_step(crypto_cost_ns(piece.len), err));
        TRY(blob_write(writer, piece, err));
    }
    release->upload_hash = hasher_end(&hasher);
    return blob_writer_finish(writer, &release->upload, err);
}

// Spares the first call the wait. If memory is short, that call loads the code itself.
static result preload(struct release *release, struct err *err) {
    if (!code_pin(&release->code, &release->tenant->account)) {
        return OK;
    }
    result loaded = code_load(&release->code, err);
    code_unpin(&release->code);
    return loaded.code == ERR_MEMORY ? OK : loaded;
}

// Otherwise a new function, or a new rule, could do what setting a secret refuses to.
static result require_secrets_ruled(const struct app *app, const struct rule *rule, struct err *err) {
    DEFER(secrets_free) struct secrets secrets = {0};
    TRY(rule_has(rule, RULE_UNRULED) ? secrets_read_names(&app->data, &secrets, err) : OK);
    bool has_client_certs = rule_has(rule, RULE_UNRULED) && app->client_certs.count;
    REQUIRE(!secrets.count && !has_client_certs, err, ERR_CONFLICT,
            "the app has %s, and nothing says who may call '%s'; give it a policy, or deploy with --private or "
            "--public",
            secrets.count ? "secrets" : "client certificates", PRINTABLE(rule_get(rule, RULE_UNRULED)));
    return OK;
}

static result require_new(const struct deploy *deploy, struct err *err) {
    REQUIRE(!deploy->must_be_new || !app_with_name(name_slice(&deploy->name)), err, ERR_CONFLICT,
            "app '%s' is already loaded", deploy->name.text);
    return OK;
}

// Under the tenant's lock, so that the earlier rule is the one that is replaced, and no secret is set meanwhile.
static result settle(const struct deploy *deploy, struct release *release, const struct component *outline,
                     struct slice annotations, struct err *err) {
    TRY(require_new(deploy, err));
    const struct app *app = app_with_name(name_slice(&deploy->name));
    app = app && app->tenant == release->tenant && app->release ? app : NULL;
    TRY(access_settle(&release->settings, outline, annotations, app ? &app->release->settings : NULL, err));
    TRY(app ? require_secrets_ruled(app, &release->settings.rule, err) : OK);
    if (app && !release->settings.names_callers) {
        TRY(caller_list_add_all(&release->settings.callers, buf_slice(&app->release->settings.callers.entries), err));
    }
    return release_apply_settings(release, err);
}

result deploy_run(struct deploy *deploy, struct app **out, bool *has_replaced, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_DEPLOY);
    struct tenant *tenant = deploy->tenant;
    TRY(catalog_check_name(tenant, &deploy->name, err));
    TRY(require_new(deploy, err));
    TRY(release_settings_check(deploy->settings, err));
    TRY(limits_check_ceilings(&deploy->settings->limits, &tenant->terms.limits, err));
    DEFER(release_dropp) struct release *release = NULL;
    DEFER(store_reservation_end) struct store_reservation disk = {tenant->store};
    TRY(release_new(tenant, deploy->settings, &release, err));
    TRY(store_upload(deploy, release, &disk, err));
    DEFER(component_freep) struct component *outline = NULL;
    result built = release_build(release, deploy->progress, &outline, err);
    // It is not the request that is too large, but something about the component.
    REQUIRE(built.code != ERR_LIMIT, err, ERR_UNSUPPORTED, "%s", err->message);
    TRY(built);
    REQUIRE(!deploy->must_be_new || component_export_count(outline), err, ERR_UNSUPPORTED,
            "the component exports no function");
    progress_report(deploy->progress, (struct progress){PROGRESS_STORING});
    TRY(preload(release, err));
    DEFER(buf_free) struct buf annotations = {0};
    TRY(artifact_read_annotations(&release->code.artifact, &annotations, err));
    annotations.limit = annotations.len + deploy->annotations.len;
    TRY(deploy->annotations.len ? sliced_append(&annotations, deploy->annotations, "the annotations", err) : OK);
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&tenant->changing, &turn, err));
    TRY(settle(deploy, release, outline, buf_slice(&annotations), err));
    store_reservation_end(&disk);
    return catalog_install(&deploy->name, release, out, has_replaced, err);
}
