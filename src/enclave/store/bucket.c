#include "enclave/store/bucket.h"

#include "base/utf8.h"
#include "enclave/memory/heap.h"
#include "enclave/store/bookmark.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LISTED_MAX_BYTES (32 * KIB)

_Static_assert(1 + BUCKET_NAME_MAX_BYTES + BUCKET_KEY_MAX_BYTES <= APP_DATA_NAME_MAX_BYTES, "the longest key fits");
_Static_assert(BUCKET_SMALL_VALUE_MAX_BYTES <= STORE_VALUE_MAX_BYTES, "a small value fits");

struct bucket {
    const struct app_data *data;
    struct charge charge;
    // All of these lie at the start of `room`.
    struct slice prefix;
    struct slice after_listed;  // sorts just after the last key that was listed
    struct store_key room;
    uint64_t next_position;
};

DEFINE_FREEP(struct bucket, bucket_free)

result bucket_open(const struct app_data *data, struct slice name, struct bucket **out, struct err *err) {
    REQUIRE(name.len <= BUCKET_NAME_MAX_BYTES, err, ERR_LIMIT, "the bucket's name has %zu bytes, and the limit is %d",
            name.len, BUCKET_NAME_MAX_BYTES);
    DEFER(bucket_freep) struct bucket *bucket = calloc(1, sizeof *bucket);
    REQUIRE_MEMORY(bucket, err);
    TRY(charge_begin(&bucket->charge, heap_account(), heap_size_of(bucket), err));
    bucket->data = data;
    // With its length in front, no bucket's prefix starts with another's.
    uint8_t name_len = (uint8_t)name.len;
    struct slice start = app_data_key(data, APP_DATA_KEY_VALUE, SLICE_OF(name_len), &bucket->room);
    bucket->prefix = store_key_join(&bucket->room, start, name);
    *out = TAKE(bucket);
    return OK;
}

void bucket_free(struct bucket *bucket) {
    charge_end(&bucket->charge);
    free(bucket);
}

// Replaces `key` with the store's, which it builds in `room`.
static result qualify(const struct bucket *bucket, struct slice *key, struct store_key *room, struct err *err) {
    REQUIRE(key->len <= BUCKET_KEY_MAX_BYTES, err, ERR_LIMIT, "a key has %zu bytes, and the limit is %zu", key->len,
            BUCKET_KEY_MAX_BYTES);
    *key = store_key_join(room, bucket->prefix, *key);
    return OK;
}

void bucket_value_end(struct bucket_value *value) {
    store_cursor_end(&value->cursor);
    blob_hold_end(&value->hold);
}

result bucket_find(const struct bucket *bucket, struct slice key, struct bucket_value *out, struct err *err) {
    struct store_key room;
    TRY(qualify(bucket, &key, &room, err));
    out->cursor.store = bucket->data->store;
    TRY(store_find(&out->cursor, key, err));
    const struct store_entry *entry = &out->cursor.entry;
    out->exists = out->cursor.has_entry;
    out->len = entry->has_blob ? entry->blob.size : entry->value.len;
    if (out->exists && entry->has_blob) {
        blob_hold_begin(&out->hold, &entry->blob.name);
    }
    return OK;
}

result bucket_value_read(const struct bucket_value *value, uint8_t *out, struct err *err) {
    const struct store_entry *entry = &value->cursor.entry;
    if (!entry->has_blob) {
        return sliced_copy(out, entry->value, err);
    }
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    TRY(blob_reader_new(&entry->blob, &reader, err));
    return blob_read(reader, out, value->len, err);
}

void bucket_keys_free(struct bucket_keys *keys) {
    buf_free(&keys->keys);
}

static result seek_position(const struct bucket *bucket, uint64_t position, bool goes_on, struct store_cursor *cursor,
                            struct err *err) {
    struct store_key room;
    struct slice from = store_key_join(&room, bookmark_take(bucket->prefix, position), SLICE(""));
    if (goes_on) {
        from = bucket->after_listed;
    }
    TRY(store_seek(cursor, bucket->prefix, from, err));
    for (uint64_t i = 0; from.len == 0 && i < position && cursor->has_entry; i++) {
        TRY(store_next(cursor, bucket->prefix, err));
    }
    return OK;
}

result bucket_list(struct bucket *bucket, uint64_t position, struct bucket_keys *out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = bucket->data->store};
    // A bucket that goes on from its own last key may have changed since, and then `position` is no count of keys.
    bool goes_on = position && position == bucket->next_position;
    TRY(seek_position(bucket, position, goes_on, &cursor, err));
    out->keys = buf_with_limit(2 * LISTED_MAX_BYTES);
    while (cursor.has_entry && out->count < BUCKET_LISTED_KEYS_MAX && out->keys.len < LISTED_MAX_BYTES) {
        struct slice key = cursor.entry.key;
        bucket->after_listed = store_key_join(&bucket->room, key, SLICE("\0"));
        bucket->next_position = position + ++out->count;
        slice_take_up_to(&key, bucket->prefix.len);
        REQUIRE(utf8_is_valid(key), err, ERR_HOST, "the stored state has a forged key");
        buf_put_prefixed(&out->keys, key);
        task_spend(key.len);
        TRY(store_next(&cursor, bucket->prefix, err));
    }
    out->has_more = cursor.has_entry;
    if (out->has_more && !goes_on) {
        bookmark_put(bucket->prefix, bucket->next_position, bucket->after_listed);
    }
    return buf_finish(&out->keys, "the list of keys", err);
}

void bucket_changes_free(struct bucket_changes *changes) {
    struct blob_name name;
    for (struct slice rest = buf_slice(&changes->new_blobs); slice_take_copy(&rest, &name, sizeof name);) {
        blob_delete(&name);
    }
    buf_free(&changes->new_blobs);
    store_reservation_end(&changes->reservation);
    store_batch_free(&changes->batch);
}

static result write_blob(struct bucket_changes *changes, struct slice value, struct blob_ref *out, struct err *err) {
    changes->reservation.store = changes->bucket->data->store;
    TRY(store_reserve(&changes->reservation, value.len, err));
    struct blob_name name = blob_new_name();
    changes->new_blobs.limit = STORE_BATCH_MAX_BYTES;
    buf_put(&changes->new_blobs, SLICE_OF(name));
    TRY(buf_finish(&changes->new_blobs, "the list of blobs", err));
    DEFER(blob_writer_freep) struct blob_writer *writer = NULL;
    TRY(blob_writer_new(name, &writer, err));
    TRY(blob_write(writer, value, err));
    return blob_writer_finish(writer, out, err);
}

result bucket_put(struct bucket_changes *changes, struct slice key, struct slice value, struct err *err) {
    struct store_key room;
    TRY(qualify(changes->bucket, &key, &room, err));
    REQUIRE(value.len <= BUCKET_VALUE_MAX_BYTES, err, ERR_LIMIT, "a value has %zu bytes, and the limit is %zu",
            value.len, BUCKET_VALUE_MAX_BYTES);
    if (value.len <= BUCKET_SMALL_VALUE_MAX_BYTES) {
        store_batch_put(&changes->batch, key, value);
    } else {
        struct blob_ref blob;
        TRY(write_blob(changes, value, &blob, err));
        store_batch_put_blob(&changes->batch, key, SLICE(""), &blob);
    }
    return task_step(sliced_copy_cost_ns(key.len + min_u64(value.len, BUCKET_SMALL_VALUE_MAX_BYTES)), err);
}

result bucket_delete(struct bucket_changes *changes, struct slice key, struct err *err) {
    struct store_key room;
    TRY(qualify(changes->bucket, &key, &room, err));
    store_batch_delete(&changes->batch, key);
    return task_step(sliced_copy_cost_ns(key.len), err);
}

result bucket_commit(struct bucket_changes *changes, struct err *err) {
    changes->batch.reservation = &changes->reservation;
    TRY(changes->batch.count ? app_data_commit(changes->bucket->data, &changes->batch, err) : OK);
    bookmarks_drop(changes->bucket->prefix);
    buf_clear(&changes->new_blobs);
    return OK;
}

struct increment {
    struct store_batch batch;
    uint64_t delta;
    uint64_t sum;
};

static result add_to(struct store_batch *batch, const struct store_entry *current, struct err *err) {
    struct increment *increment = CONTAINER_OF(batch, struct increment, batch);
    uint64_t old = 0;
    REQUIRE(!current || slice_to_u64(current->value, &old), err, ERR_MALFORMED,
            "the value cannot be incremented, since it is not a decimal number that fits a u64");
    REQUIRE(!__builtin_add_overflow(old, increment->delta, &increment->sum), err, ERR_LIMIT,
            "the sum does not fit a u64");
    char text[sizeof "18446744073709551615"];
    (void)snprintf(text, sizeof text, "%" PRIu64, increment->sum);
    store_batch_put(batch, batch->depends_on, slice_from_text(text));
    return OK;
}

result bucket_increment(const struct bucket *bucket, struct slice key, uint64_t delta, uint64_t *sum, struct err *err) {
    struct store_key room;
    TRY(qualify(bucket, &key, &room, err));
    struct increment increment = {.batch = {.depends_on = key, .decide = add_to}, .delta = delta};
    result committed = app_data_commit(bucket->data, &increment.batch, err);
    bookmarks_drop(bucket->prefix);
    store_batch_free(&increment.batch);
    *sum = increment.sum;
    return committed;
}
