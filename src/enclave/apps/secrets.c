#include "enclave/apps/secrets.h"

#include "base/utf8.h"
#include "enclave/platform/tally.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#define FIELD_FRAME_BYTES (2 * sizeof(uint32_t))
#define FIELDS_MAX_BYTES (SECRETS_MAX * (FIELD_FRAME_BYTES + SECRET_NAME_MAX_BYTES + SECRET_VALUE_MAX_BYTES))

static struct slice secret_key(const struct app_data *data, struct slice name, struct store_key *room) {
    return app_data_key(data, APP_DATA_SECRET, name, room);
}

// The name is not repeated: someone may have typed NAME=VALUE.
static result check_name(struct slice name, struct err *err) {
    bool is_valid = name.len && name.len <= SECRET_NAME_MAX_BYTES;
    for (size_t i = 0; is_valid && i < name.len; i++) {
        uint8_t byte = name.data[i];
        is_valid = (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z') || byte == '_' ||
                   (i && byte >= '0' && byte <= '9');
    }
    REQUIRE(is_valid, err, ERR_MALFORMED,
            "a secret's name is 1 to %d letters, digits and '_', and does not start with a digit",
            SECRET_NAME_MAX_BYTES);
    return OK;
}

static result check_value(struct slice value, struct err *err) {
    REQUIRE(value.len, err, ERR_MALFORMED, "the secret's value is empty");
    REQUIRE(value.len <= SECRET_VALUE_MAX_BYTES, err, ERR_LIMIT,
            "the secret's value is longer than the limit of %zu bytes", SECRET_VALUE_MAX_BYTES);
    REQUIRE(utf8_is_valid(value) && !slice_contains(value, 0), err, ERR_MALFORMED,
            "the secret's value must be UTF-8 without NUL, as an environment variable's is; encode bytes as base64");
    return OK;
}

static result exists(const struct app_data *data, struct slice key, bool *out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_find(&cursor, key, err));
    *out = cursor.has_entry;
    return OK;
}

result secrets_set(const struct app_data *data, struct slice name, struct slice value, bool *has_replaced,
                   struct err *err) {
    TRY(check_name(name, err));
    TRY(check_value(value, err));
    struct store_key room;
    struct slice key = secret_key(data, name, &room);
    DEFER(secrets_free) struct secrets others = {0};
    TRY(exists(data, key, has_replaced, err));
    TRY(*has_replaced ? OK : secrets_read_names(data, &others, err));
    REQUIRE(others.count < SECRETS_MAX, err, ERR_LIMIT, "the app has %d secrets, which is the limit", SECRETS_MAX);
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_put(&batch, key, value);
    TRY(app_data_commit(data, &batch, err));
    tally.secrets_stored++;
    return OK;
}

result secrets_remove(const struct app_data *data, struct slice name, struct err *err) {
    TRY(check_name(name, err));
    struct store_key room;
    struct slice key = secret_key(data, name, &room);
    bool is_set = false;
    TRY(exists(data, key, &is_set, err));
    REQUIRE(is_set, err, ERR_NOT_FOUND, "the app has no secret '%s'", PRINTABLE(name));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_delete(&batch, key);
    return app_data_commit(data, &batch, err);
}

void secrets_free(struct secrets *secrets) {
    buf_free(&secrets->fields);
}

static result read_all(const struct app_data *data, bool with_values, struct secrets *out, struct err *err) {
    struct store_key room;
    struct slice prefix = secret_key(data, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    for (*out = (struct secrets){buf_with_limit(FIELDS_MAX_BYTES)}; cursor.has_entry; out->count++) {
        struct slice name = app_data_name(cursor.entry.key);
        struct slice value = with_values ? cursor.entry.value : SLICE("");
        // A tenant knows its store's key, so it could have written anything here.
        TRY(check_name(name, err));
        TRY(with_values ? check_value(value, err) : OK);
        TRY(sliced_reserve(&out->fields, FIELD_FRAME_BYTES + name.len + value.len, "the app's secrets", err));
        buf_put_prefixed(&out->fields, name);
        buf_put_prefixed(&out->fields, value);
        tally.secrets_retrieved += with_values;
        TRY(task_step(2 * value.len, err));
        TRY(store_next(&cursor, prefix, err));
    }
    return OK;
}

result secrets_read_names(const struct app_data *data, struct secrets *out, struct err *err) {
    return read_all(data, false, out, err);
}

result secrets_read(const struct app_data *data, struct secrets *out, struct err *err) {
    return read_all(data, true, out, err);
}

result secrets_read_one(const struct app_data *data, struct slice name, struct buf *out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_find(&cursor, secret_key(data, name, &(struct store_key){0}), err));
    if (!cursor.has_entry) {
        return OK;
    }
    TRY(check_value(cursor.entry.value, err));
    *out = buf_with_limit(SECRET_VALUE_MAX_BYTES);
    buf_put(out, cursor.entry.value);
    tally.secrets_retrieved++;
    TRY(buf_finish(out, "the secret", err));
    return task_step(2 * out->len, err);
}
