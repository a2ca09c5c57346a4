#include "enclave/docs/collection.h"

#include "enclave/clock/clock.h"
#include "enclave/json/writer.h"
#include "enclave/store/record.h"
#include "wire/json_write.h"

#include <stdlib.h>

#define RECORD_PREFIX "c"
#define CONTENTS_PREFIX "o"
#define DESCRIPTION_COST_NS NS_PER_US

// By tenant and then id, since the operator can give its own collections any id.
static struct tree held;

static struct slice record_key(struct slice name, struct store_key *room) {
    return store_key_join(room, SLICE(RECORD_PREFIX), name);
}

static struct slice contents_prefix(const struct collection_id *id, struct store_key *room) {
    return store_key_join(room, SLICE(CONTENTS_PREFIX), SLICE_OF(*id));
}

struct slice collection_key(const struct collection_id *id, enum collection_part part, struct slice name,
                            struct store_key *room) {
    uint8_t letter = (uint8_t)part;
    return store_key_join(room, store_key_join(room, contents_prefix(id, room), SLICE_OF(letter)), name);
}

struct slice collection_key_name(struct slice key) {
    slice_take_up_to(&key, SLICE(CONTENTS_PREFIX).len + sizeof(struct collection_id) + 1);
    return key;
}

struct collection *collection_hold(struct collection *collection) {
    collection->references++;
    return collection;
}

static void drop_original(struct collection *collection) {
    if (--collection->references) {
        return;
    }
    tree_remove(&held, &collection->node);
    tenant_drop(collection->tenant);
    free(collection);
}

void collection_drop(struct collection *collection) {
    struct collection *original = collection->original;
    if (collection != original) {
        if (--collection->references) {
            return;
        }
        list_remove(&collection->loan_node);
        free(collection);
    }
    drop_original(original);
}

result collection_lend(struct collection *collection, const struct token_id *token, struct collection **out,
                       struct err *err) {
    struct collection *loan = *out = malloc(sizeof *loan);
    REQUIRE_MEMORY(loan, err);
    *loan = (struct collection){.tenant = collection->tenant,
                                .name = collection->name,
                                .id = collection->id,
                                .key = collection->key,
                                .created_at = collection->created_at,
                                .original = collection_hold(collection->original),
                                .references = 1,
                                .token = *token};
    list_push(&loan->original->loans, &loan->loan_node);
    return OK;
}

void collection_recall(struct collection *collection, const struct token_id *token) {
    LIST_EACH (loan, &collection->original->loans, struct collection, loan_node) {
        loan->is_recalled = loan->is_recalled || slice_equal(SLICE_OF(loan->token), SLICE_OF(*token));
    }
}

static result hold_stored(struct tenant *tenant, const struct store_entry *entry, struct collection **out,
                          struct err *err) {
    DEFER(freep) struct collection *fresh = calloc(1, sizeof *fresh);
    REQUIRE_MEMORY(fresh, err);
    struct slice name = entry->key;
    slice_skip_prefix(&name, RECORD_PREFIX);
    REQUIRE(!failed(name_parse(name, "a collection", &fresh->name, err)) &&
                record_copy(entry->value, "id", &fresh->id, sizeof fresh->id) &&
                record_copy(entry->value, "key", &fresh->key, sizeof fresh->key),
            err, ERR_HOST, "the collection '%s' has a forged record", PRINTABLE(name));
    fresh->node = (struct tree_node){.key = (uintptr_t)tenant, .name = SLICE_OF(fresh->id)};
    *out = TREE_ENTRY_OF(tree_find_both(&held, fresh->node.key, fresh->node.name), struct collection, node);
    if (!*out) {
        fresh->original = fresh;
        fresh->tenant = tenant_hold(tenant);
        fresh->created_at = record_u64(entry->value, "created_at");
        tree_insert(&held, &fresh->node);
        *out = TAKE(fresh);
    }
    collection_hold(*out);
    return OK;
}

result collection_open(struct tenant *tenant, struct slice name, struct collection **out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = tenant->store};
    TRY(tenant->closure ? tenant_check_active(tenant, err) : OK);
    TRY(tenant->store ? store_find(&cursor, record_key(name, &(struct store_key){0}), err) : OK);
    REQUIRE(cursor.has_entry, err, ERR_NOT_FOUND, "there is no collection '%s'", PRINTABLE(name));
    return hold_stored(tenant, &cursor.entry, out, err);
}

void collection_describe(const struct collection *collection, struct buf *out) {
    json_open(out, '{');
    json_member_text(out, "name", collection->name.text);
    json_key(out, "id");
    json_hex(out, SLICE_OF(collection->id));
    json_member_u64(out, "created_at", collection->created_at);
}

static result describe_stored(struct tenant *tenant, const struct store_entry *entry, struct buf *out,
                              struct err *err) {
    DEFER(collection_dropp) struct collection *collection = NULL;
    TRY(hold_stored(tenant, entry, &collection, err));
    collection_describe(collection, out);
    json_close(out, '}');
    return json_writer_step(&(struct json_writer){out, "the reply"}, DESCRIPTION_COST_NS, err);
}

// Counts the collections, and describes each unless `out` is NULL.
static result walk(struct tenant *tenant, size_t *count, struct buf *out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = tenant->store};
    TRY(store_seek(&cursor, SLICE(RECORD_PREFIX), SLICE(""), err));
    for (*count = 0; cursor.has_entry; ++*count) {
        TRY(out ? describe_stored(tenant, &cursor.entry, out, err) : OK);
        TRY(store_next(&cursor, SLICE(RECORD_PREFIX), err));
    }
    return OK;
}

result collections_list(struct tenant *tenant, struct buf *out, struct err *err) {
    return walk(tenant, &(size_t){0}, out, err);
}

static result store_new(struct tenant *tenant, struct slice name, struct err *err) {
    size_t count = 0;
    TRY(walk(tenant, &count, NULL, err));
    REQUIRE(count < COLLECTIONS_MAX, err, ERR_LIMIT, "the tenant has %d collections, which is the limit; remove one",
            COLLECTIONS_MAX);
    struct collection_id id;
    DEFER(key_wipe) struct key key = {0};
    crypto_random(&id, sizeof id);
    crypto_random(&key, sizeof key);
    DEFER(buf_free) struct buf record = buf_with_limit(KIB);
    record_put(&record, "id", SLICE_OF(id));
    record_put(&record, "key", SLICE_OF(key));
    record_put_u64(&record, "created_at", clock_wall_ns() / NS_PER_S);
    TRY(buf_finish(&record, "the collection's record", err));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_put(&batch, record_key(name, &(struct store_key){0}), buf_slice(&record));
    return store_commit(tenant->store, &batch, err);
}

result collection_create(struct tenant *tenant, struct slice name, struct collection **out, bool *is_new,
                         struct err *err) {
    TRY(name_parse(name, "a collection", &(struct name){0}, err));
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&tenant->changing, &turn, err));
    result opened = collection_open(tenant, name, out, err);
    *is_new = opened.code == ERR_NOT_FOUND;
    if (!*is_new) {
        return opened;
    }
    TRY(store_new(tenant, name, err));
    return collection_open(tenant, name, out, err);
}

result collection_check(const struct collection *collection, struct err *err) {
    REQUIRE(!collection->original->is_removed, err, ERR_NOT_FOUND, "the collection '%s' has been removed",
            collection->name.text);
    REQUIRE(!collection->is_recalled, err, ERR_UNAUTHENTICATED, "the token has been revoked");
    return tenant_check_active(collection->tenant, err);
}

result collection_lock(struct collection *collection, struct lock_turn *turn, struct err *err) {
    TRY(lock_acquire(&collection->original->changing, turn, err));
    return collection_check(collection, err);
}

result collection_remove(struct collection *collection, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(collection_lock(collection, &turn, err));
    DEFER(store_batch_free) struct store_batch batch = {0};
    struct store_key room;
    store_batch_delete(&batch, record_key(name_slice(&collection->name), &room));
    store_batch_drop_prefix(&batch, contents_prefix(&collection->id, &room));
    // Readers must know before the first document goes.
    collection->original->is_removed = true;
    result committed = store_commit(collection->tenant->store, &batch, err);
    collection->original->is_removed = !failed(committed);
    return committed;
}

const char *collection_access_name(enum collection_access access) {
    return access == COLLECTION_WRITE ? "write" : "read";
}

enum collection_access collection_access_of(struct slice record) {
    return record_u64(record, "access") == COLLECTION_WRITE ? COLLECTION_WRITE : COLLECTION_READ;
}
