#include "enclave/docs/grants.h"

#include "enclave/store/record.h"
#include "wire/json_write.h"

#define DESCRIPTION_COST_NS (2 * NS_PER_US)

static struct slice grant_key(const struct collection *collection, const struct app *app, struct store_key *room) {
    struct slice start = collection_key(&collection->id, COLLECTION_GRANT, SLICE_OF(app->tenant->id), room);
    return store_key_join(room, start, SLICE_OF(app->data.id));
}

static struct slice name_in(struct slice record, const char *field) {
    struct slice name;
    record_find(record, field, &name);
    return slice_take_up_to(&name, NAME_MAX_BYTES);
}

static void describe(struct slice key, struct slice record, struct buf *out) {
    struct slice ids = collection_key_name(key);
    json_open(out, '{');
    json_key(out, "tenant");
    json_string(out, name_in(record, "tenant"));
    json_key(out, "tenant_id");
    json_hex(out, slice_take_up_to(&ids, sizeof(struct digest)));
    json_key(out, "app");
    json_string(out, name_in(record, "app"));
    json_key(out, "app_id");
    json_hex(out, slice_take_up_to(&ids, sizeof(struct app_id)));
    json_member_text(out, "access", collection_access_name(collection_access_of(record)));
    json_close(out, '}');
}

result grants_list(const struct collection *collection, struct buf *out, struct err *err) {
    struct store_key room;
    struct slice prefix = collection_key(&collection->id, COLLECTION_GRANT, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = collection->tenant->store};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    for (size_t count = 0; cursor.has_entry && count < GRANTS_MAX; count++) {
        describe(cursor.entry.key, cursor.entry.value, out);
        task_spend(DESCRIPTION_COST_NS);
        TRY(store_next(&cursor, prefix, err));
    }
    return collection_check(collection, err);
}

// Has the batch delete the grant under this name, and counts the others.
static result delete_named(const struct collection *collection, struct slice app_name, struct store_batch *batch,
                           size_t *others, struct err *err) {
    struct store_key room;
    struct slice prefix = collection_key(&collection->id, COLLECTION_GRANT, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = collection->tenant->store};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    while (cursor.has_entry) {
        if (slice_equal(name_in(cursor.entry.value, "app"), app_name)) {
            store_batch_delete(batch, cursor.entry.key);
        } else {
            ++*others;
        }
        TRY(store_next(&cursor, prefix, err));
    }
    return OK;
}

result grant_give(struct collection *collection, const struct app *app, enum collection_access access, struct buf *out,
                  struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    size_t others = 0;
    TRY(collection_lock(collection, &turn, err));
    TRY(delete_named(collection, name_slice(&app->name), &batch, &others, err));
    REQUIRE(others < GRANTS_MAX, err, ERR_LIMIT, "the collection has %d grants, which is the limit; revoke one",
            GRANTS_MAX);
    DEFER(buf_free) struct buf record = buf_with_limit(KIB);
    record_put(&record, "tenant", name_slice(&app->tenant->name));
    record_put(&record, "app", name_slice(&app->name));
    record_put_u64(&record, "access", access);
    TRY(buf_finish(&record, "the grant's record", err));
    struct store_key room;
    struct slice key = grant_key(collection, app, &room);
    store_batch_put(&batch, key, buf_slice(&record));
    describe(key, buf_slice(&record), out);
    return store_commit(collection->tenant->store, &batch, err);
}

result grant_revoke(struct collection *collection, struct slice app_name, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(collection_lock(collection, &turn, err));
    TRY(delete_named(collection, app_name, &batch, &(size_t){0}, err));
    REQUIRE(batch.count, err, ERR_NOT_FOUND, "the collection '%s' is not granted to an app '%s'", collection->name.text,
            PRINTABLE(app_name));
    return store_commit(collection->tenant->store, &batch, err);
}

static result deny(struct slice collection_name, struct err *err) {
    return FAIL(err, ERR_DENIED, "no collection '%s' has been granted to this app", PRINTABLE(collection_name));
}

result grant_check(const struct collection *collection, const struct app *app, enum collection_access needed,
                   struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = collection->tenant->store};
    TRY(store_find(&cursor, grant_key(collection, app, &(struct store_key){0}), err));
    TRY(cursor.has_entry ? OK : deny(name_slice(&collection->name), err));
    REQUIRE(collection_access_of(cursor.entry.value) >= needed, err, ERR_DENIED,
            "the collection '%s' is granted to this app only for reading", collection->name.text);
    return collection_check(collection, err);
}

result grant_open(const struct app *app, struct slice path, struct collection **out, struct err *err) {
    struct slice owner_name;
    struct slice name;
    bool has_owner = slice_split(path, '/', &owner_name, &name);
    name = has_owner ? name : path;
    struct tenant *named = has_owner ? tenant_with_name(owner_name) : app->tenant;
    if (!named) {
        return deny(name, err);
    }
    DEFER(tenant_dropp) struct tenant *owner = tenant_hold(named);
    DEFER(collection_dropp) struct collection *collection = NULL;
    result opened = collection_open(owner, name, &collection, err);
    TRY(opened.code == ERR_NOT_FOUND ? deny(name, err) : opened);
    TRY(grant_check(collection, app, COLLECTION_READ, err));
    *out = TAKE(collection);
    return OK;
}
