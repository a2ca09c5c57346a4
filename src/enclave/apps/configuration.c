#include "enclave/apps/configuration.h"

#include "attest/ratls.h"

static struct slice configure_function(const struct release *release) {
    return extras_get(&release->settings.extras, EXTRA_CONFIGURE);
}

// What is stored once the gate is open. It is empty for an app without permissions.
static struct slice stamp(const struct release *release) {
    return claims_find(&release->claims, OID_CONFIGURATION_HASH);
}

static struct slice gate_key(const struct app *app, struct store_key *room) {
    return app_data_key(&app->data, APP_DATA_GATE, SLICE(""), room);
}

bool configuration_is_done_by(const struct release *release, struct function_name function) {
    struct slice path = configure_function(release);
    return path.len && function_name_covers(function_name_parse(path), function);
}

result configuration_is_complete(const struct app *app, const struct release *release, bool *out, struct err *err) {
    *out = !configure_function(release).len;
    if (*out) {
        return OK;
    }
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = app->data.store};
    TRY(store_find(&cursor, gate_key(app, &(struct store_key){0}), err));
    *out = cursor.has_entry && slice_equal(cursor.entry.value, stamp(release));
    return OK;
}

result configuration_check_call(const struct app *app, const struct release *release, struct function_name function,
                                struct err *err) {
    bool may_run = configuration_is_done_by(release, function);
    TRY(may_run ? OK : configuration_is_complete(app, release, &may_run, err));
    REQUIRE(may_run, err, ERR_CONFLICT, "app is awaiting initial configuration");
    return OK;
}

result configuration_complete(const struct app *app, const struct release *release, struct err *err) {
    bool is_complete = false;
    TRY(configuration_is_complete(app, release, &is_complete, err));
    if (is_complete) {
        return OK;
    }
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_put(&batch, gate_key(app, &(struct store_key){0}), stamp(release));
    return app_data_commit(&app->data, &batch, err);
}
