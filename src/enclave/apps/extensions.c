#include "enclave/apps/extensions.h"

#include "enclave/store/record.h"

static struct slice list_key(const struct app_data *data, struct store_key *room) {
    return app_data_key(data, APP_DATA_EXTENSION, SLICE(""), room);
}

bool extensions_take(struct slice *list, uint32_t *suffix, struct slice *value) {
    return slice_take_u32(list, suffix) && slice_take_prefixed(list, value);
}

static result check_size(struct slice value, struct err *err) {
    REQUIRE(value.len <= EXTENSION_MAX_BYTES, err, ERR_LIMIT, "the extension is longer than the limit of %zu bytes",
            EXTENSION_MAX_BYTES);
    return OK;
}

static result check(struct slice list, struct err *err) {
    size_t count = 0;
    size_t total_bytes = 0;
    for (uint32_t previous = 0, suffix = 0; list.len; previous = suffix) {
        struct slice value;
        REQUIRE(extensions_take(&list, &suffix, &value) && suffix > previous, err, ERR_MALFORMED,
                "an extension's arc suffix must be at least 1");
        TRY(check_size(value, err));
        total_bytes += value.len;
        count++;
    }
    REQUIRE(count <= EXTENSIONS_MAX, err, ERR_LIMIT, "the app has %d extensions, which is the limit", EXTENSIONS_MAX);
    REQUIRE(total_bytes <= EXTENSIONS_TOTAL_MAX_BYTES, err, ERR_LIMIT,
            "the app's extensions together are longer than the limit of %zu bytes", EXTENSIONS_TOTAL_MAX_BYTES);
    return OK;
}

static void put_one(struct buf *list, uint32_t suffix, struct slice value) {
    buf_put_u32(list, suffix);
    buf_put_prefixed(list, value);
}

static void put_range(struct buf *out, struct slice list, uint64_t from, uint64_t until) {
    uint32_t suffix = 0;
    for (struct slice value; extensions_take(&list, &suffix, &value);) {
        if (suffix >= from && suffix < until) {
            put_one(out, suffix, value);
        }
    }
}

result extensions_with(struct slice list, uint32_t suffix, struct slice value, struct buf *out, struct err *err) {
    TRY(check_size(value, err));
    *out = buf_with_limit(STORE_VALUE_MAX_BYTES + EXTENSION_MAX_BYTES);
    put_range(out, list, 0, suffix);
    put_one(out, suffix, value);
    put_range(out, list, (uint64_t)suffix + 1, UINT64_MAX);
    TRY(buf_finish(out, "the app's extensions", err));
    return check(buf_slice(out), err);
}

result extensions_read(const struct app_data *data, const struct digest *code_hash, struct buf *out, struct err *err) {
    struct store_key room;
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_find(&cursor, list_key(data, &room), err));
    struct digest setter;
    if (!cursor.has_entry || !record_copy(cursor.entry.value, "code_hash", &setter, sizeof setter) ||
        !digest_equal(&setter, code_hash)) {
        return OK;
    }
    struct slice list;
    REQUIRE(record_find(cursor.entry.value, "list", &list) && !failed(check(list, err)), err, ERR_HOST,
            "the record of an app's extensions is damaged");
    *out = buf_with_limit(list.len);
    buf_put(out, list);
    return buf_finish(out, "the app's extensions", err);
}

result extensions_put(const struct app_data *data, const struct digest *code_hash, struct slice list,
                      struct store_batch *batch, struct err *err) {
    DEFER(buf_free) struct buf record = buf_with_limit(STORE_VALUE_MAX_BYTES);
    record_put(&record, "code_hash", SLICE_OF(*code_hash));
    record_put(&record, "list", list);
    store_batch_put(batch, list_key(data, &(struct store_key){0}), buf_slice(&record));
    return buf_finish(&record, "the app's extensions", err);
}

void extensions_delete(const struct app_data *data, struct store_batch *batch) {
    store_batch_delete(batch, list_key(data, &(struct store_key){0}));
}
