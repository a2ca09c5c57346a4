#include "enclave/auth/call_tokens.h"

#include "enclave/auth/token_table.h"
#include "wire/json_write.h"

#define TOKEN_PREFIX "cloister-call-"

static struct token_table table_of(const struct app_data *data, struct store_key *room) {
    struct slice prefix = app_data_key(data, APP_DATA_CALL_TOKEN, SLICE(""), room);
    return (struct token_table){data->store, prefix, CALL_TOKENS_MAX, "the app", "call token"};
}

result call_tokens_list(const struct app_data *data, struct buf *out, struct err *err) {
    struct token_table table = table_of(data, &(struct store_key){0});
    json_open(out, '[');
    TRY(token_table_list(&table, out, err));
    json_close(out, ']');
    return OK;
}

result call_tokens_issue(const struct app_data *data, struct slice label, struct buf *out, struct err *err) {
    struct token_table table = table_of(data, &(struct store_key){0});
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(token_table_issue(&table, SLICE(TOKEN_PREFIX), label, SLICE(""), &batch, out, err));
    return app_data_commit(data, &batch, err);
}

result call_tokens_revoke(const struct app_data *data, struct slice id, struct err *err) {
    struct token_table table = table_of(data, &(struct store_key){0});
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(token_table_revoke(&table, id, &batch, err));
    return app_data_commit(data, &batch, err);
}

result call_tokens_verify(const struct app_data *data, struct slice token, struct caller *out, struct err *err) {
    struct token_table table = table_of(data, &(struct store_key){0});
    DEFER(store_cursor_end) struct store_cursor cursor = {0};
    struct slice rest = token;
    TRY(slice_skip_prefix(&rest, TOKEN_PREFIX) ? token_table_find(&table, token, &cursor, err) : OK);
    REQUIRE(cursor.has_entry, err, ERR_UNAUTHENTICATED, "this is not a call token of this app, or it has been revoked");
    struct slice hash = app_data_name(cursor.entry.key);
    struct caller caller = caller_new(CALLER_CALL_TOKEN);
    buf_put_hex(&caller.subject, slice_take_up_to(&hash, TOKEN_ID_BYTES));
    TRY(buf_finish(&caller.subject, "the token's id", err));
    *out = caller;
    return OK;
}
