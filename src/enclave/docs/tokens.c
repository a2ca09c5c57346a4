#include "enclave/docs/tokens.h"

#include "enclave/store/record.h"
#include "enclave/trust/clock.h"
#include "wire/json_write.h"

#define TOKEN_PREFIX "cloister-docs-"
#define UNKNOWN_TOKEN "this is not a token of any collection, or it has been revoked"
// A token's id is the start of its hash.
#define ID_BYTES 8
#define DESCRIPTION_COST_NS (2 * NS_PER_US)

bool collection_token_is_one(struct slice token) {
    return slice_skip_prefix(&token, TOKEN_PREFIX);
}

// The search is by hash, so the time that it takes says nothing about any token.
static result find(struct tenant *tenant, const struct collection_id *id, struct slice token,
                   struct store_cursor *cursor, struct err *err) {
    struct digest hash;
    TRY(crypto_hash(token, &hash, err));
    TRY(tenant->closure ? tenant_check_active(tenant, err) : OK);
    cursor->store = tenant->store;
    struct store_key room;
    TRY(tenant->store ? store_find(cursor, collection_key(id, COLLECTION_TOKEN, SLICE_OF(hash), &room), err) : OK);
    REQUIRE(cursor->has_entry, err, ERR_UNAUTHENTICATED, UNKNOWN_TOKEN);
    return OK;
}

result collection_token_verify(struct slice token, struct collection **collection, enum collection_access *access,
                               struct err *err) {
    struct slice rest = token;
    slice_skip_prefix(&rest, TOKEN_PREFIX);
    struct tenant *named = tenant_with_name(slice_take_field(&rest, '.'));
    struct collection_id id;
    REQUIRE(named && slice_to_bytes_from_hex(slice_take_up_to(&rest, 2 * sizeof id), id.bytes, sizeof id), err,
            ERR_UNAUTHENTICATED, UNKNOWN_TOKEN);
    DEFER(tenant_dropp) struct tenant *tenant = tenant_hold(named);
    DEFER(store_cursor_end) struct store_cursor cursor = {0};
    TRY(find(tenant, &id, token, &cursor, err));
    *access = collection_access_of(cursor.entry.value);

    // A removed collection's tokens linger until they are swept, and its name may have been given to another.
    struct slice name;
    record_find(cursor.entry.value, "collection", &name);
    DEFER(collection_dropp) struct collection *current = NULL;
    result opened = collection_open(tenant, name, &current, err);
    TRY(opened.code == ERR_NOT_FOUND ? OK : opened);
    REQUIRE(current && slice_equal(SLICE_OF(current->id), SLICE_OF(id)), err, ERR_UNAUTHENTICATED, UNKNOWN_TOKEN);
    *collection = TAKE(current);
    return OK;
}

static void describe(struct slice hash, struct slice record, struct buf *out) {
    struct slice label;
    record_find(record, "label", &label);
    json_open(out, '{');
    json_key(out, "id");
    json_hex(out, slice_take_up_to(&hash, ID_BYTES));
    json_key(out, "label");
    json_string(out, slice_take_up_to(&label, COLLECTION_TOKEN_LABEL_MAX_BYTES));
    json_member_text(out, "access", collection_access_name(collection_access_of(record)));
    json_member_u64(out, "issued_at", record_u64(record, "issued_at"));
}

// Counts the tokens, and describes each unless `out` is NULL.
static result walk(const struct collection *collection, size_t *count, struct buf *out, struct err *err) {
    struct store_key room;
    struct slice prefix = collection_key(&collection->id, COLLECTION_TOKEN, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = collection->tenant->store};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    for (*count = 0; cursor.has_entry && *count < COLLECTION_TOKENS_MAX; ++*count) {
        if (out) {
            describe(collection_key_name(cursor.entry.key), cursor.entry.value, out);
            json_close(out, '}');
            task_spend(DESCRIPTION_COST_NS);
        }
        TRY(store_next(&cursor, prefix, err));
    }
    return collection_check(collection, err);
}

result collection_tokens_list(const struct collection *collection, struct buf *out, struct err *err) {
    return walk(collection, &(size_t){0}, out, err);
}

static result make_token(const struct collection *collection, struct buf *token, struct digest *hash, struct err *err) {
    DEFER(key_wipe) struct key random = {0};
    crypto_random(&random, sizeof random);
    buf_printf(token, TOKEN_PREFIX "%s.", collection->tenant->name.text);
    buf_put_hex(token, SLICE_OF(collection->id));
    buf_put_hex(token, SLICE_OF(random));
    TRY(buf_finish(token, "the token", err));
    return crypto_hash(buf_slice(token), hash, err);
}

result collection_token_issue(struct collection *collection, enum collection_access access, struct slice label,
                              struct buf *out, struct err *err) {
    REQUIRE(label.len <= COLLECTION_TOKEN_LABEL_MAX_BYTES, err, ERR_LIMIT,
            "the label is longer than the limit of %d bytes", COLLECTION_TOKEN_LABEL_MAX_BYTES);
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(collection_lock(collection, &turn, err));
    size_t count = 0;
    TRY(walk(collection, &count, NULL, err));
    REQUIRE(count < COLLECTION_TOKENS_MAX, err, ERR_LIMIT,
            "the collection has %d tokens, which is the limit; revoke one", COLLECTION_TOKENS_MAX);
    DEFER(buf_free) struct buf token = buf_with_limit(KIB);
    DEFER(buf_free) struct buf record = buf_with_limit(KIB);
    struct digest hash;
    TRY(make_token(collection, &token, &hash, err));
    record_put(&record, "collection", name_slice(&collection->name));
    record_put(&record, "label", label);
    record_put_u64(&record, "access", access);
    record_put_u64(&record, "issued_at", clock_wall_ns() / NS_PER_S);
    TRY(buf_finish(&record, "the token's record", err));
    describe(SLICE_OF(hash), buf_slice(&record), out);
    json_key(out, "token");
    json_string(out, buf_slice(&token));
    json_close(out, '}');
    DEFER(store_batch_free) struct store_batch batch = {0};
    struct store_key room;
    store_batch_put(&batch, collection_key(&collection->id, COLLECTION_TOKEN, SLICE_OF(hash), &room),
                    buf_slice(&record));
    return store_commit(collection->tenant->store, &batch, err);
}

result collection_token_revoke(struct collection *collection, struct slice id, struct err *err) {
    uint8_t start[ID_BYTES];
    // It may be the token itself, given by mistake, so it is not repeated.
    REQUIRE(slice_to_bytes_from_hex(id, start, sizeof start), err, ERR_MALFORMED,
            "a token's id is the %d hex digits that the list of tokens shows", 2 * ID_BYTES);
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(collection_lock(collection, &turn, err));
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = collection->tenant->store};
    struct store_key room;
    TRY(store_seek(&cursor, collection_key(&collection->id, COLLECTION_TOKEN, SLICE_OF(start), &room), SLICE(""), err));
    REQUIRE(cursor.has_entry, err, ERR_NOT_FOUND, "the collection '%s' has no token %s", collection->name.text,
            PRINTABLE(id));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_delete(&batch, cursor.entry.key);
    return store_commit(collection->tenant->store, &batch, err);
}
