#include "enclave/monitor/tokens.h"

#include "enclave/auth/token_table.h"
#include "wire/json_write.h"

#define TOKEN_PREFIX "cloister-metrics-"
#define KEY_PREFIX "m"
#define UNKNOWN_TOKEN "this is not a metrics token of any tenant, or it has been revoked"

static struct token_table table_of(const struct tenant *tenant) {
    return (struct token_table){tenant->store, SLICE(KEY_PREFIX), METRICS_TOKENS_MAX, "the tenant", "metrics token"};
}

bool metrics_token_is_one(struct slice token) {
    return slice_skip_prefix(&token, TOKEN_PREFIX);
}

result metrics_token_verify(struct slice token, struct tenant **out, struct err *err) {
    struct slice rest = token;
    slice_skip_prefix(&rest, TOKEN_PREFIX);
    struct tenant *named = tenant_with_name(slice_take_field(&rest, '.'));
    REQUIRE(named, err, ERR_UNAUTHENTICATED, UNKNOWN_TOKEN);
    DEFER(tenant_dropp) struct tenant *tenant = tenant_hold(named);
    DEFER(store_cursor_end) struct store_cursor cursor = {0};
    TRY(tenant->closure ? tenant_check_active(tenant, err) : OK);
    struct token_table table = table_of(tenant);
    TRY(tenant->store ? token_table_find(&table, token, &cursor, err) : OK);
    REQUIRE(cursor.has_entry, err, ERR_UNAUTHENTICATED, UNKNOWN_TOKEN);
    *out = TAKE(tenant);
    return OK;
}

result metrics_tokens_list(const struct tenant *tenant, struct buf *out, struct err *err) {
    struct token_table table = table_of(tenant);
    return token_table_list(&table, out, err);
}

result metrics_token_issue(struct tenant *tenant, struct slice label, struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf start = buf_with_limit(KIB);
    buf_printf(&start, TOKEN_PREFIX "%s.", tenant->name.text);
    TRY(buf_finish(&start, "the token", err));
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(lock_acquire(&tenant->changing, &turn, err));
    struct token_table table = table_of(tenant);
    TRY(token_table_issue(&table, buf_slice(&start), label, SLICE(""), &batch, out, err));
    json_close(out, '}');
    return store_commit(table.store, &batch, err);
}

result metrics_token_revoke(struct tenant *tenant, struct slice id, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(lock_acquire(&tenant->changing, &turn, err));
    struct token_table table = table_of(tenant);
    TRY(token_table_revoke(&table, id, &batch, err));
    return store_commit(table.store, &batch, err);
}
