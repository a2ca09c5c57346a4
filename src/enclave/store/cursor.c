// Reading. A reader holds one page at a time and no lock, and starts again from the top if a commit gets in its way.

#include "enclave/store/internal.h"

#define LEVEL_COST_NS 700
#define ENTRY_COST_NS 50

void store_cursor_end(struct store_cursor *cursor) {
    page_releasep(&cursor->leaf);
    *cursor = (struct store_cursor){.store = cursor->store};
}

// Goes to the leaf that would hold `key`. Unless it is NULL, `bound` gets the lowest key of the next leaf, if any.
static result descend(struct store_cursor *cursor, struct slice key, struct buf *bound, struct err *err) {
    store_cursor_end(cursor);
    cursor->version = cursor->store->root.version;
    unsigned above = NODE_LEVELS_MAX;
    for (struct page_ref ref = cursor->store->root.top; ref.id;) {
        DEFER(page_releasep) const struct page *page = NULL;
        TRY(page_load(&cursor->store->pager, &ref, &page, err));
        TRY(node_step_down(&above, page->level, err));
        task_spend(LEVEL_COST_NS);
        if (!page->level) {
            cursor->rest = node_from_key(page->entries, key);
            cursor->leaf = TAKE(page);
            break;
        }
        struct slice rest = node_from_child(page->entries, key);
        struct node_entry entry;
        ASSERT(node_take_entry(&rest, &entry));
        ref = node_child(&entry);
        if (bound && node_take_entry(&rest, &entry)) {
            buf_clear(bound);
            buf_put(bound, entry.key);
        }
    }
    return bound ? buf_finish(bound, "a key", err) : OK;
}

// The host replaces pages in place. So one that does not open proves tampering only if no commit has come between.
static result descend_steadily(struct store_cursor *cursor, struct slice key, struct buf *bound, struct err *err) {
    struct store *store = cursor->store;
    for (;;) {
        if (bound) {
            buf_clear(bound);
        }
        result descended = descend(cursor, key, bound, err);
        while (descended.code == ERR_HOST && store->is_writing && cursor->version == store->root.version) {
            store->changed.cause = WAIT_DISK;
            TRY(task_wait(&store->changed, NO_DEADLINE, err));
        }
        REQUIRE(descended.code != ERR_HOST || !store->is_stopped, err, ERR_CONFLICT, "the tenant is being removed");
        // An old leaf could also name a blob that is gone. The pages just read are cached, so a new start is quick.
        if (cursor->version == store->root.version || (failed(descended) && descended.code != ERR_HOST)) {
            return descended;
        }
    }
}

struct store_entry store_entry_of(const struct node_entry *entry) {
    struct store_entry out = {entry->key, entry->value, entry->has_blob};
    ASSERT(!entry->has_blob || blob_ref_take(&out.value, &out.blob));
    return out;
}

static void take_entry(struct store_cursor *cursor, struct slice prefix) {
    struct node_entry entry = {0};
    cursor->has_entry = node_take_entry(&cursor->rest, &entry) &&
                        slice_equal(slice_new(entry.key.data, min_u64(entry.key.len, prefix.len)), prefix);
    cursor->entry = store_entry_of(&entry);
}

result store_find(struct store_cursor *cursor, struct slice key, struct err *err) {
    TRY(task_step(ENTRY_COST_NS, err));
    TRY(descend_steadily(cursor, key, NULL, err));
    take_entry(cursor, key);
    cursor->has_entry = cursor->has_entry && cursor->entry.key.len == key.len;
    return OK;
}

// Takes `from`, which must not borrow from the cursor.
static result seek(struct store_cursor *cursor, struct slice prefix, struct buf *from, struct err *err) {
    DEFER(buf_free) struct buf bound = buf_with_limit(NODE_KEY_MAX_BYTES);
    TRY(buf_finish(from, "a key", err));
    for (;;) {
        TRY(descend_steadily(cursor, buf_slice(from), &bound, err));
        if (cursor->rest.len || !bound.len) {
            take_entry(cursor, prefix);
            return OK;
        }
        buf_free(from);
        *from = buf_move(&bound);
    }
}

result store_seek(struct store_cursor *cursor, struct slice prefix, struct slice from, struct err *err) {
    DEFER(buf_free) struct buf start = buf_with_limit(NODE_KEY_MAX_BYTES);
    buf_put(&start, slice_compare(from, prefix) > 0 ? from : prefix);
    TRY(task_step(ENTRY_COST_NS, err));
    return seek(cursor, prefix, &start, err);
}

result store_next(struct store_cursor *cursor, struct slice prefix, struct err *err) {
    ASSERT(cursor->has_entry);
    TRY(task_step(ENTRY_COST_NS, err));
    if (cursor->rest.len && cursor->version == cursor->store->root.version) {
        take_entry(cursor, prefix);
        return OK;
    }
    DEFER(buf_free) struct buf start = buf_with_limit(NODE_KEY_MAX_BYTES);
    buf_put(&start, cursor->entry.key);
    buf_put_u8(&start, 0);
    return seek(cursor, prefix, &start, err);
}
