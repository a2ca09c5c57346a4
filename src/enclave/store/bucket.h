// Buckets: the maps in which an app keeps its own keys and values. A small value lies in its entry, and a large one in
// a blob. All functions that take `err` take steps and may wait.
#pragma once

#include "enclave/memory/ledger.h"
#include "enclave/store/app_data.h"

#define BUCKET_NAME_MAX_BYTES 128
#define BUCKET_KEY_MAX_BYTES KIB
#define BUCKET_VALUE_MAX_BYTES (16 * MIB)
#define BUCKET_SMALL_VALUE_MAX_BYTES (16 * KIB)
#define BUCKET_LISTED_KEYS_MAX 256

struct bucket;

// The current task's account pays for it.
RESULT bucket_open(const struct app_data *data, struct slice name, struct bucket **out, struct err *err);
void bucket_free(struct bucket *bucket);

// A value as it was when it was found, whatever is written later. It may not be moved.
// DEFER(bucket_value_end) struct bucket_value value = {0}.
struct bucket_value {
    bool exists;
    size_t len;
    struct store_cursor cursor;
    struct blob_hold hold;
};

void bucket_value_end(struct bucket_value *value);
RESULT bucket_find(const struct bucket *bucket, struct slice key, struct bucket_value *out, struct err *err);
// Fills `len` bytes.
RESULT bucket_value_read(const struct bucket_value *value, uint8_t *out, struct err *err);

// The keys from the one at `position` on, each behind its length. Going on from where this bucket's last list ended
// costs nothing, and neither skips nor repeats a key; any other position is counted off from the start.
struct bucket_keys {
    struct buf keys;
    size_t count;
    bool has_more;
};

void bucket_keys_free(struct bucket_keys *keys);
RESULT bucket_list(struct bucket *bucket, uint64_t position, struct bucket_keys *out, struct err *err);

// Changes that happen together or not at all.
// DEFER(bucket_changes_free) struct bucket_changes changes = {.bucket = bucket}.
struct bucket_changes {
    const struct bucket *bucket;
    struct store_batch batch;
    struct buf new_blobs;  // names, which are ours to delete until the commit
    struct store_reservation reservation;
};

void bucket_changes_free(struct bucket_changes *changes);
RESULT bucket_put(struct bucket_changes *changes, struct slice key, struct slice value, struct err *err);
RESULT bucket_delete(struct bucket_changes *changes, struct slice key, struct err *err);
RESULT bucket_commit(struct bucket_changes *changes, struct err *err);

// Adds to a decimal number, or to 0 if the key is missing, and commits.
RESULT bucket_increment(const struct bucket *bucket, struct slice key, uint64_t delta, uint64_t *sum, struct err *err);
