#include "enclave/apps/deploy.h"

static result store_upload(const struct deploy *deploy, struct release *release, struct err *err) {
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
        hasher_put(&hasher, piece);
        TRY(task_step(crypto_cost_ns(piece.len), err));
        TRY(blob_write(writer, piece, err));
    }
    release->upload_hash = hasher_end(&hasher);
    return blob_writer_finish(writer, &release->upload, err);
}

static result build(struct release *release, struct err *err) {
    TRY(compile_component(&release->tenant->compiles, &release->upload, &release->upload_hash, &release->code.artifact,
                          err));
    return release_finish(release, err);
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

result deploy_run(struct deploy *deploy, struct app **out, bool *has_replaced, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_DEPLOY);
    TRY(app_check_name_is_free(deploy->tenant, &deploy->name, err));
    TRY(limits_check_ceilings(&deploy->settings->limits, &deploy->tenant->limits, err));
    DEFER(release_dropp) struct release *release = NULL;
    TRY(release_new(deploy->tenant, deploy->settings, &release, err));
    TRY(store_upload(deploy, release, err));
    result built = build(release, err);
    // It is not the request that is too large, but something about the component.
    REQUIRE(built.code != ERR_LIMIT, err, ERR_UNSUPPORTED, "%s", err->message);
    TRY(built);
    TRY(preload(release, err));
    return app_install(&deploy->name, release, out, has_replaced, err);
}
