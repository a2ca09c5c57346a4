#include "enclave/auth/token_table.h"

#include "enclave/clock/clock.h"
#include "enclave/json/writer.h"
#include "enclave/store/record.h"
#include "wire/json_write.h"

#define DESCRIPTION_COST_NS (2 * NS_PER_US)

// The search is by hash, so the time that it takes says nothing about any token.
result token_table_find(const struct token_table *table, struct slice token, struct store_cursor *cursor,
                        struct err *err) {
    struct digest hash;
    TRY(crypto_hash(token, &hash, err));
    cursor->store = table->store;
    return store_find(cursor, store_key_join(&(struct store_key){0}, table->prefix, SLICE_OF(hash)), err);
}

struct token_id token_table_id(const struct token_table *table, const struct store_cursor *cursor) {
    struct token_id id;
    struct slice hash = cursor->entry.key;
    slice_take_up_to(&hash, table->prefix.len);
    ASSERT(slice_take_copy(&hash, &id, sizeof id));
    return id;
}

static void describe(const struct token_table *table, struct slice hash, struct slice record, struct buf *out) {
    struct slice label;
    record_find(record, "label", &label);
    json_open(out, '{');
    json_key(out, "id");
    json_hex(out, slice_take_up_to(&hash, TOKEN_ID_BYTES));
    json_key(out, "label");
    json_string(out, slice_take_up_to(&label, TOKEN_LABEL_MAX_BYTES));
    if (table->describe) {
        table->describe(record, out);
    }
    json_member_u64(out, "issued_at", record_u64(record, "issued_at"));
}

// Counts the tokens, and describes each unless `out` is NULL.
static result walk(const struct token_table *table, size_t *count, struct buf *out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = table->store};
    TRY(store_seek(&cursor, table->prefix, SLICE(""), err));
    for (*count = 0; cursor.has_entry && *count < table->count_max; ++*count) {
        if (out) {
            struct slice hash = cursor.entry.key;
            slice_take_up_to(&hash, table->prefix.len);
            describe(table, hash, cursor.entry.value, out);
            json_close(out, '}');
            TRY(json_writer_step(&(struct json_writer){out, "the reply"}, DESCRIPTION_COST_NS, err));
        }
        TRY(store_next(&cursor, table->prefix, err));
    }
    return OK;
}

result token_table_list(const struct token_table *table, struct buf *out, struct err *err) {
    return walk(table, &(size_t){0}, out, err);
}

static result make_token(struct slice start, struct buf *token, struct digest *hash, struct err *err) {
    DEFER(key_wipe) struct key random = {0};
    crypto_random(&random, sizeof random);
    buf_put(token, start);
    buf_put_hex(token, SLICE_OF(random));
    TRY(buf_finish(token, "the token", err));
    return crypto_hash(buf_slice(token), hash, err);
}

result token_table_issue(const struct token_table *table, struct slice start, struct slice label, struct slice fields,
                         struct store_batch *batch, struct buf *out, struct err *err) {
    REQUIRE(label.len <= TOKEN_LABEL_MAX_BYTES, err, ERR_LIMIT, "the label is longer than the limit of %d bytes",
            TOKEN_LABEL_MAX_BYTES);
    size_t count = 0;
    TRY(walk(table, &count, NULL, err));
    REQUIRE(count < table->count_max, err, ERR_LIMIT, "%s has %zu %ss, which is the limit; revoke one", table->holder,
            count, table->noun);
    DEFER(buf_free) struct buf token = buf_with_limit(KIB);
    DEFER(buf_free) struct buf record = buf_with_limit(KIB);
    struct digest hash;
    TRY(make_token(start, &token, &hash, err));
    buf_put(&record, fields);
    record_put(&record, "label", label);
    record_put_u64(&record, "issued_at", clock_wall_ns() / NS_PER_S);
    TRY(buf_finish(&record, "the token's record", err));
    describe(table, SLICE_OF(hash), buf_slice(&record), out);
    json_key(out, "token");
    json_string(out, buf_slice(&token));
    store_batch_put(batch, store_key_join(&(struct store_key){0}, table->prefix, SLICE_OF(hash)), buf_slice(&record));
    return OK;
}

result token_table_revoke(const struct token_table *table, struct slice id, struct store_batch *batch,
                          struct err *err) {
    uint8_t start[TOKEN_ID_BYTES];
    // It may be the token itself, given by mistake, so it is not repeated.
    REQUIRE(slice_to_bytes_from_hex(id, start, sizeof start), err, ERR_MALFORMED,
            "a %s's id is the %d hex digits that the list of tokens shows", table->noun, 2 * TOKEN_ID_BYTES);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = table->store};
    TRY(store_seek(&cursor, store_key_join(&(struct store_key){0}, table->prefix, SLICE_OF(start)), SLICE(""), err));
    REQUIRE(cursor.has_entry, err, ERR_NOT_FOUND, "%s has no %s %s", table->holder, table->noun, PRINTABLE(id));
    store_batch_delete(batch, cursor.entry.key);
    return OK;
}
