#include "enclave/docs/changes.h"

#include "enclave/clock/clock.h"

_Static_assert(3 * CHANGES_DOCUMENTS_MAX + 2 <= STORE_BATCH_CHANGES_MAX, "a group fits in a batch");

// The documents of a group that leave one pack.
struct departure {
    struct blob_name pack;
    uint64_t documents;
    bool empties_pack;
};

// DEFER(group_end), since it holds the collection's lock.
struct group {
    struct collection *collection;
    struct lock_turn turn;
    struct store_batch batch;
    struct store_key room;
    struct departure left[CHANGES_DOCUMENTS_MAX];
    size_t left_count;
};

static void group_end(struct group *group) {
    store_batch_free(&group->batch);
    lock_release(&group->turn);
}

static struct slice key_of(struct group *group, enum collection_part part, struct slice name) {
    return collection_key(&group->collection->id, part, name, &group->room);
}

static void note_leaving(struct group *group, const struct document_place *place) {
    if (!place->size) {
        return;
    }
    size_t i = 0;
    while (i < group->left_count && !slice_equal(SLICE_OF(group->left[i].pack), SLICE_OF(place->pack))) {
        i++;
    }
    ASSERT(i < CHANGES_DOCUMENTS_MAX);
    group->left[i].pack = place->pack;
    group->left[i].documents++;
    group->left_count = max_u64(group->left_count, i + 1);
}

// The count has an entry of its own, since replacing the pack's would delete the blob. A pack of one has no count.
static result leave_pack(struct group *group, struct departure *departure, struct err *err) {
    const struct blob_name *pack = &departure->pack;
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = group->collection->tenant->store};
    struct slice key = key_of(group, COLLECTION_PACK_USERS, SLICE_OF(*pack));
    TRY(store_find(&cursor, key, err));
    uint64_t users = 1;
    REQUIRE(!cursor.has_entry || slice_take_u64(&cursor.entry.value, &users), err, ERR_HOST,
            "a pack of documents has a forged record");
    departure->empties_pack = users <= departure->documents;
    if (!departure->empties_pack) {
        users -= departure->documents;
        store_batch_put(&group->batch, key, SLICE_OF(users));
        return OK;
    }
    if (cursor.has_entry) {
        store_batch_delete(&group->batch, key);
    }
    store_batch_delete(&group->batch, key_of(group, COLLECTION_PACK, SLICE_OF(*pack)));
    return OK;
}

static result group_commit(struct group *group, struct err *err) {
    for (size_t i = 0; i < group->left_count; i++) {
        TRY(leave_pack(group, &group->left[i], err));
    }
    TRY(group->batch.count ? store_commit(group->collection->tenant->store, &group->batch, err) : OK);
    for (size_t i = 0; i < group->left_count; i++) {
        if (group->left[i].empties_pack) {
            document_charge_readers(group->collection, &group->left[i].pack);
        }
    }
    return OK;
}

static result put_document(struct group *group, const struct document *document, uint64_t *replaced, struct err *err) {
    struct document old;
    result found = document_find(group->collection, document->name, &old, err);
    if (found.code != ERR_NOT_FOUND) {
        TRY(found);
        note_leaving(group, &old.place);
        ++*replaced;
    }
    store_batch_put(&group->batch, key_of(group, COLLECTION_DOCUMENT, document->name), SLICE_OF(document->place));
    return OK;
}

result changes_store(struct collection *collection, struct slice documents, const struct blob_ref *pack,
                     struct store_reservation *reservation, uint64_t *replaced, struct err *err) {
    DEFER(group_end) struct group group = {.collection = collection, .batch.reservation = reservation};
    TRY(collection_lock(collection, &group.turn, err));
    uint64_t users = 0;
    uint64_t found = 0;
    for (struct document document; document_take(&documents, &document);) {
        document.place.pack_size = pack->size;
        document.place.stored_at = clock_wall_ns() / NS_PER_S;
        users += document.place.size > 0;
        TRY(put_document(&group, &document, &found, err));
    }
    if (users) {
        // The key is left out, so that it goes with the collection's.
        struct blob_ref keyless = {.name = pack->name, .size = pack->size};
        store_batch_put_blob(&group.batch, key_of(&group, COLLECTION_PACK, SLICE_OF(pack->name)), SLICE(""), &keyless);
    }
    if (users > 1) {
        store_batch_put(&group.batch, key_of(&group, COLLECTION_PACK_USERS, SLICE_OF(pack->name)), SLICE_OF(users));
    }
    TRY(group_commit(&group, err));
    *replaced += found;
    return OK;
}

static void delete_document(struct group *group, const struct document *document) {
    note_leaving(group, &document->place);
    store_batch_delete(&group->batch, key_of(group, COLLECTION_DOCUMENT, document->name));
}

result changes_remove(struct collection *collection, struct slice name, struct err *err) {
    DEFER(group_end) struct group group = {.collection = collection};
    TRY(collection_lock(collection, &group.turn, err));
    struct document document;
    TRY(document_find(collection, name, &document, err));
    delete_document(&group, &document);
    return group_commit(&group, err);
}

result changes_remove_prefix(struct collection *collection, struct slice prefix, uint64_t *removed, struct err *err) {
    // Going on from the last name ends even while another writer keeps adding documents behind it.
    struct store_key room;
    struct slice last = {0};
    for (bool has_more = true; has_more;) {
        DEFER(group_end) struct group group = {.collection = collection};
        DEFER(document_cursor_end) struct document_cursor cursor = {0};
        TRY(collection_lock(collection, &group.turn, err));
        TRY(document_seek(&cursor, collection, prefix, last, err));
        size_t count = 0;
        for (; cursor.has_document && count < CHANGES_DOCUMENTS_MAX; count++) {
            delete_document(&group, &cursor.document);
            last = store_key_join(&room, cursor.document.name, SLICE(""));
            TRY(document_next(&cursor, err));
        }
        has_more = cursor.has_document;
        TRY(group_commit(&group, err));
        *removed += count;
    }
    return OK;
}
