#include "enclave/apps/catalog.h"

#include "enclave/apps/attested.h"
#include "enclave/apps/client_certs.h"
#include "enclave/apps/extensions.h"
#include "enclave/apps/hostnames.h"
#include "enclave/compile/job.h"
#include "enclave/store/record.h"
#include "enclave/tenants/registry.h"

#include <inttypes.h>

#define APP_PREFIX "a"
#define SET_ASIDE_PREFIX "u"
#define APP_COST_NS (5 * NS_PER_US)

static struct slice app_key(const struct name *name, struct store_key *key) {
    return store_key_join(key, SLICE(APP_PREFIX), name_slice(name));
}

// Under it is the id of an unloaded app. It is empty unless the release was loaded with a key.
static struct slice set_aside_key(const struct name *name, const struct release *release, struct store_key *key) {
    struct slice source = extras_get(&release->settings.extras, EXTRA_KEY_SOURCE);
    if (!slice_skip_prefix(&source, KEY_SOURCE_GIVEN)) {
        return SLICE("");
    }
    return store_key_join(key, store_key_join(key, SLICE(SET_ASIDE_PREFIX), source), name_slice(name));
}

static result choose_id(const struct name *name, const struct release *release, struct app_id *out, struct err *err) {
    struct store_key room;
    struct slice key = set_aside_key(name, release, &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = release->tenant->store};
    TRY(key.len ? store_find(&cursor, key, err) : OK);
    struct slice value = cursor.entry.value;
    if (!cursor.has_entry || !slice_take_copy(&value, out, sizeof *out)) {
        crypto_random(out, sizeof *out);
    }
    return OK;
}

static struct slice code_key(const struct app_data *data, struct store_key *key) {
    return app_data_key(data, APP_DATA_CODE, SLICE(""), key);
}

static result put_code(const struct app_data *data, const struct release *release, struct store_batch *batch,
                       struct err *err) {
    DEFER(buf_free) struct buf record = buf_with_limit(STORE_VALUE_MAX_BYTES);
    record_put(&record, "engine", SLICE_OF(*job_engine()));
    record_put_u64(&record, "memory_bytes", release->needs.memory_bytes);
    record_put_u64(&record, "guest_bytes", release->needs.guest_bytes);
    record_put_u64(&record, "runtime_bytes", release->needs.runtime_bytes);
    record_put_u64(&record, "table_elements", release->needs.table_elements);
    code_put(&release->code, &record);
    record_put(&record, "exports", buf_slice(&release->exports));
    store_batch_put_blob(batch, code_key(data, &(struct store_key){0}), buf_slice(&record),
                         &release->code.artifact.blob);
    return buf_finish(&record, "the app's record", err);
}

static result take_code(const struct app_data *data, struct release *release, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_find(&cursor, code_key(data, &(struct store_key){0}), err));
    REQUIRE(cursor.has_entry, err, ERR_HOST, "an app has no record of its code");
    struct slice record = cursor.entry.value;
    struct slice field;
    release->code.artifact = (struct artifact){cursor.entry.blob, release->upload_hash};
    release->is_stale = !record_find(record, "engine", &field) || !slice_equal(field, SLICE_OF(*job_engine()));
    release->needs =
        (struct component_needs){record_u64(record, "memory_bytes"), record_u64(record, "guest_bytes"),
                                 record_u64(record, "runtime_bytes"), (uint32_t)record_u64(record, "table_elements")};
    record_find(record, "exports", &field);
    TRY(release_take_exports(release, field, err));
    return release->is_stale ? OK : code_take(&release->code, release->tenant, record, err);
}

static result put_app(const struct app *app, const struct release *release, struct store_batch *batch,
                      struct err *err) {
    DEFER(buf_free) struct buf record = buf_with_limit(STORE_VALUE_MAX_BYTES);
    record_put(&record, "id", SLICE_OF(app->data.id));
    record_put(&record, "code_hash", SLICE_OF(release->upload_hash));
    release_settings_put(&release->settings, &record);
    store_batch_put_blob(batch, app_key(&app->name, &(struct store_key){0}), buf_slice(&record), &release->upload);
    return buf_finish(&record, "the app's settings", err);
}

static result load_app(struct tenant *tenant, const struct store_entry *entry, struct err *err) {
    struct slice name_text = entry->key;
    struct name name;
    struct app_data data = {tenant->store};
    slice_skip_prefix(&name_text, APP_PREFIX);
    TRY(name_parse(name_text, "an app", &name, err));
    DEFER(release_settings_free) struct release_settings settings = {0};
    DEFER(release_dropp) struct release *release = NULL;
    TRY(release_settings_take(entry->value, &settings, err));
    TRY(release_new(tenant, &settings, &release, err));
    REQUIRE(record_copy(entry->value, "id", &data.id, sizeof data.id) &&
                record_copy(entry->value, "code_hash", &release->upload_hash, sizeof release->upload_hash),
            err, ERR_HOST, "the record of the app '%s' is damaged", name.text);
    release->upload = entry->blob;
    release->owns_upload = release->owns_artifact = false;
    TRY(take_code(&data, release, err));
    TRY(release_apply_settings(release, err));
    TRY(attested_describe(release, &name, &data.id, err));
    release_publish(release);
    DEFER(app_dropp) struct app *app = NULL;
    TRY(app_new(&name, tenant, &data.id, &app, err));
    app_set_release(app, release);
    TRY(hostnames_load(app, err));
    TRY(client_certs_load(app, err));
    return task_step(APP_COST_NS, err);
}

result catalog_load(struct tenant *tenant, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = tenant->store};
    TRY(store_seek(&cursor, SLICE(APP_PREFIX), SLICE(""), err));
    while (cursor.has_entry) {
        TRY(load_app(tenant, &cursor.entry, err));
        TRY(store_next(&cursor, SLICE(APP_PREFIX), err));
    }
    return OK;
}

void catalog_unload(struct tenant *tenant) {
    for (struct app *app; (app = app_after(tenant, SLICE("")));) {
        app_unlist(app);
        task_pause(APP_COST_NS);
    }
}

result catalog_find(struct slice name, struct app **out, struct err *err) {
    if (!failed(app_find(name, out, err))) {
        return tenant_check_active((*out)->tenant, err);
    }
    struct tenant *owner = NULL;
    TRY(registry_find_closed_owner(name, &owner, err));
    TRY(owner ? tenant_check_active(owner, err) : OK);
    TRY(app_find(name, out, err));
    return tenant_check_active((*out)->tenant, err);
}

result catalog_check_name(const struct tenant *tenant, const struct name *name, struct err *err) {
    struct tenant *owner = NULL;
    TRY(registry_find_closed_owner(name_slice(name), &owner, err));
    const struct app *app = app_with_name(name_slice(name));
    REQUIRE(app ? app->tenant == tenant : !owner, err, ERR_CONFLICT, "the name '%s' belongs to another tenant's app",
            name->text);
    uint64_t apps_max = limit_of_tenant(&tenant->terms.limits, LIMIT_APPS);
    REQUIRE(app || tenant->apps.count < apps_max, err, ERR_LIMIT,
            "this tenant already has %zu apps, and its limit is %" PRIu64, tenant->apps.count, apps_max);
    return OK;
}

static result store_release(struct app *app, struct release *release, struct err *err) {
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(attested_describe(release, &app->name, &app->data.id, err));
    TRY(release->owns_upload ? put_app(app, release, &batch, err) : OK);
    TRY(put_code(&app->data, release, &batch, err));
    if (app->release && !digest_equal(&app->release->upload_hash, &release->upload_hash)) {
        extensions_delete(&app->data, &batch);
    }
    struct store_key room;
    struct slice set_aside = set_aside_key(&app->name, release, &room);
    if (set_aside.len) {
        store_batch_delete(&batch, set_aside);
    }
    TRY(store_commit(app->data.store, &batch, err));
    release->owns_upload = release->owns_artifact = false;
    release_publish(release);
    app_set_release(app, release);
    return OK;
}

result catalog_install(const struct name *name, struct release *release, struct app **out, bool *has_replaced,
                       struct err *err) {
    struct tenant *tenant = release->tenant;
    TRY(tenant_check_active(tenant, err));
    TRY(catalog_check_name(tenant, name, err));
    struct app *existing = app_with_name(name_slice(name));
    *has_replaced = existing;
    if (existing) {
        *out = app_hold(existing);
        return store_release(existing, release, err);
    }
    struct app_id id;
    TRY(choose_id(name, release, &id, err));
    TRY(app_new(name, tenant, &id, out, err));
    result stored = registry_claim_name(name, tenant, err);
    stored = failed(stored) ? stored : store_release(*out, release, err);
    if (failed(stored)) {
        struct err later;
        ignore(registry_release_name(name, tenant, &later));  // a claim counts only while its tenant is locked
        app_unlist(*out);
    }
    return stored;
}

result catalog_replace_code(struct app *app, struct release *release, struct err *err) {
    return store_release(app, release, err);
}

// For a kind that has few entries.
static result delete_kind(const struct app_data *data, enum app_data_kind kind, struct store_batch *batch,
                          struct err *err) {
    struct store_key room;
    struct slice prefix = app_data_key(data, kind, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    while (cursor.has_entry) {
        store_batch_delete(batch, cursor.entry.key);
        TRY(store_next(&cursor, prefix, err));
    }
    return OK;
}

// Leaves what the app's guests have stored, its secrets and tokens, and its gate.
static result delete_identity(const struct app_data *data, struct store_batch *batch, struct err *err) {
    static const enum app_data_kind kinds[] = {APP_DATA_CODE, APP_DATA_EXTENSION, APP_DATA_LOADED, APP_DATA_HOSTNAME,
                                               APP_DATA_CLIENT_CERT};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        TRY(delete_kind(data, kinds[i], batch, err));
    }
    return OK;
}

static result remove_app(struct app *app, bool may_keep_data, struct err *err) {
    REQUIRE(app->release, err, ERR_NOT_FOUND, "the app '%s' has been removed", app->name.text);
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_delete(&batch, app_key(&app->name, &(struct store_key){0}));
    struct store_key room;
    struct slice set_aside = set_aside_key(&app->name, app->release, &room);
    if (may_keep_data && set_aside.len) {
        store_batch_put(&batch, set_aside, SLICE_OF(app->data.id));
        TRY(delete_identity(&app->data, &batch, err));
    } else {
        store_batch_drop_prefix(&batch, app_data_prefix(&app->data, &(struct store_key){0}));
    }
    // A write that came after this would never be swept.
    app->data.is_removed = true;
    result committed = store_commit(app->data.store, &batch, err);
    app->data.is_removed = !failed(committed);
    TRY(committed);
    app_unlist(app);
    ignore(registry_release_name(&app->name, app->tenant, err));  // a claim counts only while its tenant is locked
    hostnames_release(app);
    return OK;
}

result catalog_remove(struct app *app, struct err *err) {
    return remove_app(app, false, err);
}

result catalog_set_aside(struct app *app, struct err *err) {
    return remove_app(app, true, err);
}
