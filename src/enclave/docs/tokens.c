#include "enclave/docs/tokens.h"

#include "enclave/auth/token_table.h"
#include "enclave/store/record.h"
#include "wire/json_write.h"

#define TOKEN_PREFIX "cloister-docs-"
#define UNKNOWN_TOKEN "this is not a token of any collection, or it has been revoked"

bool collection_token_is_one(struct slice token) {
    return slice_skip_prefix(&token, TOKEN_PREFIX);
}

static void describe_access(struct slice record, struct buf *out) {
    json_member_text(out, "access", collection_access_name(collection_access_of(record)));
}

static struct token_table table_of(const struct tenant *tenant, const struct collection_id *id,
                                   struct store_key *room) {
    struct slice prefix = collection_key(id, COLLECTION_TOKEN, SLICE(""), room);
    return (struct token_table){tenant->store,    prefix,  COLLECTION_TOKENS_MAX,
                                "the collection", "token", describe_access};
}

static result find(struct tenant *tenant, const struct collection_id *id, struct slice token,
                   struct store_cursor *cursor, struct err *err) {
    TRY(tenant->closure ? tenant_check_active(tenant, err) : OK);
    struct token_table table = table_of(tenant, id, &(struct store_key){0});
    TRY(tenant->store ? token_table_find(&table, token, cursor, err) : OK);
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

    struct token_table table = table_of(tenant, &id, &(struct store_key){0});
    struct token_id token_id = token_table_id(&table, &cursor);
    DEFER(collection_dropp) struct collection *loan = NULL;
    TRY(collection_lend(current, &token_id, &loan, err));
    // It may have been revoked while the collection was opened, when there was no loan to recall.
    DEFER(store_cursor_end) struct store_cursor again = {0};
    TRY(find(tenant, &id, token, &again, err));
    *collection = TAKE(loan);
    return OK;
}

result collection_tokens_list(const struct collection *collection, struct buf *out, struct err *err) {
    struct token_table table = table_of(collection->tenant, &collection->id, &(struct store_key){0});
    TRY(token_table_list(&table, out, err));
    return collection_check(collection, err);
}

result collection_token_issue(struct collection *collection, enum collection_access access, struct slice label,
                              struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf start = buf_with_limit(KIB);
    DEFER(buf_free) struct buf fields = buf_with_limit(KIB);
    buf_printf(&start, TOKEN_PREFIX "%s.", collection->tenant->name.text);
    buf_put_hex(&start, SLICE_OF(collection->id));
    record_put(&fields, "collection", name_slice(&collection->name));
    record_put_u64(&fields, "access", access);
    TRY(buf_finish(&start, "the token", err));
    TRY(buf_finish(&fields, "the token's record", err));

    struct token_table table = table_of(collection->tenant, &collection->id, &(struct store_key){0});
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(collection_lock(collection, &turn, err));
    TRY(token_table_issue(&table, buf_slice(&start), label, buf_slice(&fields), &batch, out, err));
    json_close(out, '}');
    return store_commit(table.store, &batch, err);
}

result collection_token_revoke(struct collection *collection, struct slice id, struct err *err) {
    struct token_table table = table_of(collection->tenant, &collection->id, &(struct store_key){0});
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(collection_lock(collection, &turn, err));
    TRY(token_table_revoke(&table, id, &batch, err));
    TRY(store_commit(table.store, &batch, err));
    // A batch of documents need never end, so its sender would otherwise keep its access for good.
    struct token_id revoked;
    ASSERT(slice_to_bytes_from_hex(id, revoked.bytes, sizeof revoked));
    collection_recall(collection, &revoked);
    return OK;
}
