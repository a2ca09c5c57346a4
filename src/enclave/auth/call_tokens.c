#include "enclave/auth/call_tokens.h"

#include "enclave/json/writer.h"
#include "enclave/store/record.h"
#include "enclave/task/task.h"
#include "enclave/trust/clock.h"
#include "wire/json_write.h"

#define TOKEN_PREFIX "cloister-call-"
// A token's id is the start of its hash.
#define ID_BYTES 8
#define DESCRIPTION_COST_NS NS_PER_US

static struct slice token_key(const struct app_data *data, struct slice hash, struct store_key *room) {
    return app_data_key(data, APP_DATA_CALL_TOKEN, hash, room);
}

static void describe(struct slice hash, struct slice record, struct buf *out) {
    struct slice label;
    record_find(record, "label", &label);
    json_open(out, '{');
    json_key(out, "id");
    json_hex(out, slice_take_up_to(&hash, ID_BYTES));
    json_key(out, "label");
    json_string(out, label);
    json_member_u64(out, "issued_at", record_u64(record, "issued_at"));
}

// Counts the tokens, and describes each unless `out` is NULL.
static result walk(const struct app_data *data, size_t *count, struct buf *out, struct err *err) {
    struct store_key room;
    struct slice prefix = token_key(data, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    for (*count = 0; cursor.has_entry; ++*count) {
        if (out) {
            describe(app_data_name(cursor.entry.key), cursor.entry.value, out);
            json_close(out, '}');
            TRY(json_writer_step(&(struct json_writer){out, "the reply"}, DESCRIPTION_COST_NS, err));
        }
        TRY(store_next(&cursor, prefix, err));
    }
    return OK;
}

result call_tokens_list(const struct app_data *data, struct buf *out, struct err *err) {
    json_open(out, '[');
    TRY(walk(data, &(size_t){0}, out, err));
    json_close(out, ']');
    return OK;
}

static result make_token(struct buf *token, struct digest *hash, struct err *err) {
    DEFER(key_wipe) struct key random = {0};
    crypto_random(&random, sizeof random);
    buf_put_text(token, TOKEN_PREFIX);
    buf_put_hex(token, SLICE_OF(random));
    TRY(buf_finish(token, "the token", err));
    return crypto_hash(buf_slice(token), hash, err);
}

result call_tokens_issue(const struct app_data *data, struct slice label, struct buf *out, struct err *err) {
    REQUIRE(label.len <= CALL_TOKEN_LABEL_MAX_BYTES, err, ERR_LIMIT, "the label is longer than the limit of %d bytes",
            CALL_TOKEN_LABEL_MAX_BYTES);
    size_t count = 0;
    TRY(walk(data, &count, NULL, err));
    REQUIRE(count < CALL_TOKENS_MAX, err, ERR_LIMIT, "the app has %d call tokens, which is the limit; revoke one",
            CALL_TOKENS_MAX);
    DEFER(buf_free) struct buf token = buf_with_limit(KIB);
    DEFER(buf_free) struct buf record = buf_with_limit(KIB);
    struct digest hash;
    TRY(make_token(&token, &hash, err));
    record_put(&record, "label", label);
    record_put_u64(&record, "issued_at", clock_wall_ns() / NS_PER_S);
    TRY(buf_finish(&record, "the token's record", err));
    describe(SLICE_OF(hash), buf_slice(&record), out);
    json_key(out, "token");
    json_string(out, buf_slice(&token));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_put(&batch, token_key(data, SLICE_OF(hash), &(struct store_key){0}), buf_slice(&record));
    return app_data_commit(data, &batch, err);
}

result call_tokens_revoke(const struct app_data *data, struct slice id, struct err *err) {
    uint8_t start[ID_BYTES];
    // It may be the token itself, given by mistake, so it is not repeated.
    REQUIRE(slice_to_bytes_from_hex(id, start, sizeof start), err, ERR_MALFORMED,
            "a call token's id is the %d hex digits that `cloister token ls` shows", 2 * ID_BYTES);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_seek(&cursor, token_key(data, SLICE_OF(start), &(struct store_key){0}), SLICE(""), err));
    REQUIRE(cursor.has_entry, err, ERR_NOT_FOUND, "the app has no call token %s", PRINTABLE(id));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_delete(&batch, cursor.entry.key);
    store_cursor_end(&cursor);
    return app_data_commit(data, &batch, err);
}

// The search is by hash, so the time that it takes says nothing about any token.
result call_tokens_verify(const struct app_data *data, struct slice token, struct caller *out, struct err *err) {
    struct digest hash;
    TRY(crypto_hash(token, &hash, err));
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    if (slice_skip_prefix(&token, TOKEN_PREFIX)) {
        TRY(store_find(&cursor, token_key(data, SLICE_OF(hash), &(struct store_key){0}), err));
    }
    REQUIRE(cursor.has_entry, err, ERR_UNAUTHENTICATED, "this is not a call token of this app, or it has been revoked");
    struct caller caller = caller_new(CALLER_CALL_TOKEN);
    buf_put_hex(&caller.subject, slice_new(hash.bytes, ID_BYTES));
    TRY(buf_finish(&caller.subject, "the token's id", err));
    *out = caller;
    return OK;
}
