#include "enclave/guest/keys.h"

#include "enclave/store/app_data.h"
#include "enclave/store/record.h"
#include "enclave/task/task.h"

#include <string.h>

#define ROW_COST_NS 10
#define RECORD_MAX_BYTES 256

// The call's buffer is an array of these.
struct row {
    struct guest_key key;
    size_t name_len;
    uint8_t name[GUEST_KEY_NAME_MAX_BYTES];
};

void guest_key_wipe(struct guest_key *key) {
    explicit_bzero(key, sizeof *key);
}

result guest_key_curve(const struct guest_key *key, enum curve *curve, struct err *err) {
    REQUIRE(key->kind == GUEST_KEY_P256 || key->kind == GUEST_KEY_P384, err, ERR_NOT_FOUND,
            "key not found or not a signing key");
    *curve = key->kind == GUEST_KEY_P256 ? CURVE_P256 : CURVE_P384;
    return OK;
}

static size_t row_count(const struct guest_call *guest) {
    return guest->keys.len / sizeof(struct row);
}

static struct row *row_at(const struct guest_call *guest, size_t index) {
    return (struct row *)(void *)guest->keys.data + index;
}

static struct row *row_named(const struct guest_call *guest, struct slice name) {
    task_spend(row_count(guest) * ROW_COST_NS);
    for (size_t i = 0; i < row_count(guest); i++) {
        struct row *row = row_at(guest, i);
        if (slice_equal(slice_new(row->name, row->name_len), name)) {
            return row;
        }
    }
    return NULL;
}

void guest_keys_find(const struct guest_call *guest, struct slice name, struct guest_key *out) {
    const struct row *row = row_named(guest, name);
    *out = row ? row->key : (struct guest_key){GUEST_KEY_NONE};
}

result guest_keys_check_new(const struct guest_call *guest, struct slice name, struct err *err) {
    REQUIRE(name.len, err, ERR_MALFORMED, "key name cannot be empty");
    REQUIRE(name.len <= GUEST_KEY_NAME_MAX_BYTES, err, ERR_LIMIT, "the key's name is longer than the limit of %d bytes",
            GUEST_KEY_NAME_MAX_BYTES);
    REQUIRE(!row_named(guest, name), err, ERR_CONFLICT, "key already exists");
    REQUIRE(row_count(guest) < GUEST_KEYS_MAX, err, ERR_LIMIT, "the call holds %d keys, which is the limit",
            GUEST_KEYS_MAX);
    return OK;
}

result guest_keys_add(struct guest_call *guest, struct slice name, const struct guest_key *key, struct err *err) {
    TRY(guest_keys_check_new(guest, name, err));
    guest->keys.limit = GUEST_KEYS_MAX * sizeof(struct row);
    REQUIRE_MEMORY(buf_extend(&guest->keys, sizeof(struct row)), err);
    struct row *row = row_at(guest, row_count(guest) - 1);
    row->key = *key;
    row->name_len = name.len;
    memcpy(row->name, name.data, name.len);
    return OK;
}

result guest_keys_delete(struct guest_call *guest, struct slice name, struct err *err) {
    struct row *row = row_named(guest, name);
    REQUIRE(row, err, ERR_NOT_FOUND, "key not found");
    struct row *last = row_at(guest, row_count(guest) - 1);
    memmove(row, last, sizeof *row);
    explicit_bzero(last, sizeof *last);
    buf_shorten(&guest->keys, sizeof *last);
    return OK;
}

// Otherwise a new function that nobody gave a policy could sign with the keys of a guarded app.
static result require_unguarded(struct slice record, struct err *err) {
    REQUIRE(!record_u64(record, "guarded"), err, ERR_DENIED,
            "the key was persisted under an access rule, and now a function is public only by default; give it a "
            "policy, or deploy with --private or --public");
    return OK;
}

static result spare_guarded(struct store_batch *batch, const struct store_entry *current, struct err *err) {
    (void)batch;
    return current ? require_unguarded(current->value, err) : OK;
}

result guest_keys_persist(const struct guest_call *guest, struct slice name, struct err *err) {
    const struct row *row = row_named(guest, name);
    REQUIRE(row, err, ERR_NOT_FOUND, "key not found");
    DEFER(buf_free) struct buf record = buf_with_limit(RECORD_MAX_BYTES);
    record_put_u64(&record, "kind", row->key.kind);
    record_put_u64(&record, "guarded", guest->has_secrets);
    record_put(&record, "material", short_slice(&row->key.material));
    TRY(buf_finish(&record, "the key", err));

    struct store_key room;
    struct slice key = app_data_key(guest->data, APP_DATA_GUEST_KEY, name, &room);
    DEFER(store_batch_free) struct store_batch batch = {.decide = guest->has_secrets ? NULL : spare_guarded,
                                                        .depends_on = key};
    store_batch_put(&batch, key, buf_slice(&record));
    result committed = app_data_commit(guest->data, &batch, err);
    REQUIRE(committed.code != ERR_IO, err, ERR_IO, "KV store write failed");
    return committed;
}

static bool has_size_of_kind(uint64_t kind, size_t size) {
    switch (kind) {
    case GUEST_KEY_AES:
        return size == sizeof(struct key);
    case GUEST_KEY_HMAC:
        return size && size <= hash_size(HASH_SHA512);
    case GUEST_KEY_P256:
        return size == pair_size(CURVE_P256);
    case GUEST_KEY_P384:
        return size == pair_size(CURVE_P384);
    default:
        return false;
    }
}

// A tenant knows its store's key, so it could have written anything here.
static result take_key(struct slice record, struct guest_key *out, struct err *err) {
    uint64_t kind = record_u64(record, "kind");
    struct slice material;
    REQUIRE(record_find(record, "material", &material) && has_size_of_kind(kind, material.len), err, ERR_HOST,
            "the record of a persisted key is damaged");
    out->kind = (enum guest_key_kind)kind;
    out->material.len = material.len;
    memcpy(out->material.data, material.data, material.len);
    return OK;
}

result guest_keys_load(struct guest_call *guest, struct slice name, struct err *err) {
    REQUIRE(!row_named(guest, name), err, ERR_CONFLICT, "key already exists in memory");
    struct store_key room;
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = guest->data->store};
    result found = store_find(&cursor, app_data_key(guest->data, APP_DATA_GUEST_KEY, name, &room), err);
    REQUIRE(found.code != ERR_IO, err, ERR_IO, "KV store read failed");
    TRY(found);
    REQUIRE(cursor.has_entry, err, ERR_NOT_FOUND, "no persisted key with that name");
    TRY(guest->has_secrets ? OK : require_unguarded(cursor.entry.value, err));
    DEFER(guest_key_wipe) struct guest_key key = {0};
    TRY(take_key(cursor.entry.value, &key, err));
    return guest_keys_add(guest, name, &key, err);
}
