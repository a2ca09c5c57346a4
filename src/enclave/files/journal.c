#include "enclave/files/journal.h"

#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

// More than a batch adds to a key and a value.
#define BATCH_OVERHEAD_BYTES 8
// With less memory left than this, the journal is flushed early, so that the next edit still finds some.
#define LOW_MEMORY_BYTES (256 * KIB)

enum pending_kind {
    PENDING_PUT,
    PENDING_DELETE,
    PENDING_DROP_PREFIX
};

struct pending {
    struct tree_node node;
    enum pending_kind kind;
    struct slice value;
    // Pays for a small block, whose page is the runtime's, and keeps room for a large one's copy in the batch.
    struct charge charge;
    uint8_t bytes[];
};

static struct pending *pending_of(struct tree_node *node) {
    return TREE_ENTRY_OF(node, struct pending, node);
}

static size_t batch_bytes_of(const struct pending *pending) {
    return pending->node.name.len + pending->value.len + BATCH_OVERHEAD_BYTES;
}

static void take_out(struct journal_changes *changes, struct pending *pending) {
    tree_remove(&changes->by_key, &pending->node);
    changes->batch_bytes -= batch_bytes_of(pending);
}

static void discard(struct journal_changes *changes, struct pending *pending) {
    take_out(changes, pending);
    task_spend(sliced_copy_cost_ns(pending->value.len));
    charge_end(&pending->charge);
    free(pending);
}

static void put_in(struct journal_changes *changes, struct pending *pending) {
    struct pending *replaced = pending_of(tree_find_name(&changes->by_key, pending->node.name));
    if (replaced) {
        discard(changes, replaced);
    }
    tree_insert(&changes->by_key, &pending->node);
    changes->batch_bytes += batch_bytes_of(pending);
}

static void discard_all(struct journal_changes *changes) {
    while (changes->by_key.count) {
        discard(changes, pending_of(tree_first(&changes->by_key)));
    }
    changes->growth_bytes = 0;
}

static void forget_applied(struct journal *journal) {
    discard_all(&journal->applied);
    store_reservation_end(&journal->reservation);
    while (journal->writers.first) {
        list_remove(journal->writers.first);
    }
}

void journal_abandon(struct journal *journal) {
    discard_all(&journal->staged);
}

void journal_free(struct journal *journal) {
    journal_abandon(journal);
    forget_applied(journal);
}

void journal_lose(struct journal *journal, const struct err *cause) {
    LIST_EACH (writer, &journal->writers, struct journal_writer, node) {
        writer->has_lost_edits = true;
        writer->cause = *cause;
    }
    forget_applied(journal);
}

void journal_entry_end(struct journal_entry *entry) {
    store_cursor_end(&entry->cursor);
}

static void show_pending(const struct pending *pending, struct journal_entry *out) {
    out->exists = pending->kind == PENDING_PUT;
    out->key = pending->node.name;
    out->value = pending->value;
}

static void show_stored(struct journal_entry *out) {
    out->exists = out->cursor.has_entry;
    out->key = out->cursor.entry.key;
    out->value = out->exists ? out->cursor.entry.value : SLICE("");
}

result journal_find(struct journal *journal, struct slice key, struct journal_entry *out, struct err *err) {
    TRY(task_step(NS_PER_US, err));
    const struct pending *pending = pending_of(tree_find_name(&journal->applied.by_key, key));
    if (pending) {
        show_pending(pending, out);
        return OK;
    }
    out->cursor.store = journal->data->store;
    TRY(store_find(&out->cursor, key, err));
    show_stored(out);
    return OK;
}

result journal_find_after(struct journal *journal, struct slice prefix, struct slice after, struct journal_entry *out,
                          struct err *err) {
    out->cursor.store = journal->data->store;
    for (;;) {
        struct store_key room;
        TRY(store_seek(&out->cursor, prefix, store_key_join(&room, after, SLICE("\0")), err));
        show_stored(out);
        const struct pending *pending = pending_of(tree_after_name(&journal->applied.by_key, after));
        struct slice key = pending ? pending->node.name : SLICE("");
        if (!slice_equal(slice_new(key.data, min_u64(key.len, prefix.len)), prefix) ||
            (out->exists && slice_compare(out->key, key) < 0)) {
            return OK;
        }
        show_pending(pending, out);
        if (out->exists) {
            return OK;
        }
        after = key;
    }
}

static int64_t disk_bytes_of(bool exists, struct slice key, struct slice value) {
    return exists ? (int64_t)node_entry_bytes(&(struct node_entry){key, value}) : 0;
}

static result find_replaced_bytes(struct journal *journal, struct slice key, int64_t *bytes, struct err *err) {
    DEFER(journal_entry_end) struct journal_entry old = {0};
    const struct pending *staged = pending_of(tree_find_name(&journal->staged.by_key, key));
    if (staged) {
        show_pending(staged, &old);
    } else {
        TRY(journal_find(journal, key, &old, err));
    }
    *bytes = disk_bytes_of(old.exists, key, old.value);
    return OK;
}

static result stage(struct journal *journal, enum pending_kind kind, struct slice key, struct slice value,
                    struct err *err) {
    int64_t replaced_bytes = 0;
    TRY(find_replaced_bytes(journal, key, &replaced_bytes, err));
    size_t size = sizeof(struct pending) + key.len + value.len;
    DEFER(freep) struct pending *pending = calloc(1, size);
    REQUIRE_MEMORY(pending, err);
    TRY(charge_begin(&pending->charge, journal->account, size, err));
    pending->kind = kind;
    pending->node.name = slice_new(memcpy(pending->bytes, key.data, key.len), key.len);
    pending->value = slice_new(memcpy(pending->bytes + key.len, value.data, value.len), value.len);
    put_in(&journal->staged, TAKE(pending));
    journal->staged.growth_bytes += disk_bytes_of(kind == PENDING_PUT, key, value) - replaced_bytes;
    return task_step(sliced_copy_cost_ns(size), err);
}

result journal_put(struct journal *journal, struct slice key, struct slice value, struct err *err) {
    return stage(journal, PENDING_PUT, key, value, err);
}

result journal_delete(struct journal *journal, struct slice key, struct err *err) {
    return stage(journal, PENDING_DELETE, key, SLICE(""), err);
}

result journal_drop_prefix(struct journal *journal, struct slice prefix, struct err *err) {
    return stage(journal, PENDING_DROP_PREFIX, prefix, SLICE(""), err);
}

static bool has_room_for_staged(const struct journal *journal) {
    return journal->applied.by_key.count + journal->staged.by_key.count <= STORE_BATCH_CHANGES_MAX &&
           journal->applied.batch_bytes + journal->staged.batch_bytes <= STORE_BATCH_MAX_BYTES;
}

// The disk limit is checked now, while the guest can still be told which write did not fit.
static result reserve(struct journal *journal, struct err *err) {
    int64_t growth_bytes = journal->applied.growth_bytes + journal->staged.growth_bytes;
    uint64_t needed = growth_bytes > 0 ? (uint64_t)growth_bytes : 0;
    struct store_reservation *reservation = &journal->reservation;
    reservation->store = journal->data->store;
    TRY(needed > reservation->bytes ? store_reserve(reservation, needed - reservation->bytes, err) : OK);
    store_reservation_end(reservation);
    store_reserve_firmly(reservation, needed);
    journal->applied.growth_bytes = growth_bytes;
    journal->staged.growth_bytes = 0;
    return OK;
}

static result apply(struct journal *journal, struct journal_writer *writer, struct err *err) {
    bool is_full = !has_room_for_staged(journal) || account_headroom(journal->account) < LOW_MEMORY_BYTES;
    TRY(is_full ? journal_flush(journal, err) : OK);
    ASSERT(has_room_for_staged(journal));
    TRY(writer ? task_commit(err) : OK);
    TRY(reserve(journal, err));
    while (journal->staged.by_key.count) {
        struct pending *pending = pending_of(tree_first(&journal->staged.by_key));
        take_out(&journal->staged, pending);
        put_in(&journal->applied, pending);
    }
    if (writer && !writer->node.owner) {
        list_push(&journal->writers, &writer->node);
    }
    return OK;
}

result journal_apply(struct journal *journal, struct journal_writer *writer, struct err *err) {
    result applied = apply(journal, writer, err);
    journal_abandon(journal);
    return applied;
}

static result commit(struct journal *journal, struct err *err) {
    const struct tree *applied = &journal->applied.by_key;
    for (struct tree_node *node = tree_first(applied); node; node = tree_next(applied, node)) {
        charge_end(&pending_of(node)->charge);
    }
    DEFER(store_batch_free) struct store_batch batch = {.changes.limit = STORE_BATCH_MAX_BYTES, .has_room = true};
    REQUIRE_MEMORY(buf_reserve(&batch.changes, journal->applied.batch_bytes), err);
    for (struct tree_node *node = tree_first(applied); node; node = tree_next(applied, node)) {
        const struct pending *pending = pending_of(node);
        if (pending->kind == PENDING_PUT) {
            store_batch_put(&batch, node->name, pending->value);
        } else if (pending->kind == PENDING_DELETE) {
            store_batch_delete(&batch, node->name);
        } else {
            store_batch_drop_prefix(&batch, node->name);
        }
        TRY(task_step(sliced_copy_cost_ns(batch_bytes_of(pending)), err));
    }
    return app_data_commit(journal->data, &batch, err);
}

result journal_flush(struct journal *journal, struct err *err) {
    result committed = journal->applied.by_key.count ? commit(journal, err) : OK;
    if (!failed(committed)) {
        forget_applied(journal);
    } else if (committed.code != ERR_TIMEOUT && committed.code != ERR_CANCELLED && committed.code != ERR_MEMORY) {
        journal_lose(journal, err);
    }
    return committed;
}
