// Writing. Writers queue their batches, and one task for each store applies whatever has gathered and commits it.

#include "enclave/memory/ledger.h"
#include "enclave/store/internal.h"

// A group takes no further batch once its changed nodes fill this much memory.
#define GROUP_MAX_BYTES (512 * KIB)
#define COMPARISON_COST_NS 20

struct ticket {
    struct list_node node;
    struct store_batch *batch;
    struct err *err;
    struct waitq finished;
    result outcome;
    bool is_finished;
};

struct group {
    struct edit edit;
    struct list tickets;
    struct charge charge;  // for the changed nodes, which are small blocks
    bool drops_prefix;
};

static void finish(struct ticket *ticket, result outcome, const struct err *cause) {
    list_remove(&ticket->node);
    if (failed(outcome)) {
        *ticket->err = *cause;
    }
    ticket->outcome = outcome;
    ticket->is_finished = true;
    waitq_wake_all(&ticket->finished);
}

static bool is_dropped_prefix(const struct change *change) {
    return change->entry.key.len && change->entry.key.data[0] == STORE_RESERVED_BYTE;
}

static bool is_named_again(struct slice changes, struct slice key) {
    for (struct change change; batch_take_change(&changes, &change);) {
        if (slice_equal(change.entry.key, key)) {
            return true;
        }
    }
    return false;
}

// A batch that frees as much as it takes always passes, so that a tenant above its limit can get below it.
static result check_room(const struct store *store, struct edit *edit, const struct store_batch *batch,
                         struct err *err) {
    uint64_t added = 0;
    struct change change;
    for (struct slice rest = buf_slice(&batch->changes); batch_take_change(&rest, &change);) {
        added += change.kind == CHANGE_PUT && !is_dropped_prefix(&change) ? edit_cost_bytes(&change.entry) : 0;
    }
    if (!failed(store_check_room(store, edit->root.used_bytes, added, err))) {
        return OK;
    }
    uint64_t freed = 0;
    for (struct slice rest = buf_slice(&batch->changes); batch_take_change(&rest, &change);) {
        DEFER(edit_found_end) struct edit_found old = {0};
        TRY(edit_find(edit, change.entry.key, &old, err));
        freed += old.exists && !is_named_again(rest, change.entry.key) ? edit_cost_bytes(&old.entry) : 0;
        task_spend(batch->count * COMPARISON_COST_NS);
    }
    return added <= freed ? OK : store_check_room(store, edit->root.used_bytes, added - freed, err);
}

static result decide(struct edit *edit, struct store_batch *batch, struct err *err) {
    DEFER(edit_found_end) struct edit_found found = {0};
    TRY(edit_find(edit, batch->depends_on, &found, err));
    struct store_entry current = store_entry_of(&found.entry);
    TRY(batch->decide(batch, found.exists ? &current : NULL, err));
    return batch_check(batch, err);
}

// A failure here is the batch's alone, since nothing has been changed yet.
static result admit(const struct store *store, struct edit *edit, struct store_batch *batch, struct err *err) {
    if (batch->reservation) {
        store_reservation_end(batch->reservation);
    }
    TRY(batch->decide ? decide(edit, batch, err) : OK);
    return batch->has_room ? OK : check_room(store, edit, batch, err);
}

static result apply(struct store *store, struct group *group, const struct store_batch *batch, struct err *err) {
    struct change change;
    for (struct slice rest = buf_slice(&batch->changes); batch_take_change(&rest, &change);) {
        TRY(edit_set(&group->edit, change.entry.key, change.kind == CHANGE_PUT ? &change.entry : NULL, err));
        group->drops_prefix = group->drops_prefix || (change.kind == CHANGE_PUT && is_dropped_prefix(&change));
        // Refusing would fail deletions too. The limits on a group and a batch bound it.
        account_force(store->account, group->edit.draft_bytes - group->charge.bytes);
        group->charge = (struct charge){store->account, group->edit.draft_bytes};
    }
    return OK;
}

static result gather(struct store *store, struct group *group, struct err *err) {
    while (store->queued.first && group->edit.draft_bytes < GROUP_MAX_BYTES) {
        struct ticket *ticket = CONTAINER_OF(store->queued.first, struct ticket, node);
        result checked = admit(store, &group->edit, ticket->batch, err);
        if (failed(checked)) {
            finish(ticket, checked, err);
            continue;
        }
        list_remove(&ticket->node);
        list_push(&group->tickets, &ticket->node);
        TRY(apply(store, group, ticket->batch, err));
    }
    return OK;
}

static result write_group(struct store *store, struct group *group, struct err *err) {
    DEFER(disk_changes_free) struct disk_changes changes = disk_changes_new(store->pager.space);
    TRY(edit_write(&group->edit, &changes, err));
    struct slice header = {0};
    LIST_EACH (ticket, &group->tickets, struct ticket, node) {
        header = ticket->batch->header.len ? buf_slice(&ticket->batch->header) : header;
        TRY(ticket->batch->dropped_space ? disk_drop_space(&changes, ticket->batch->dropped_space, err) : OK);
    }
    group->edit.root.version = store->last_tried_version = max_u64(store->root.version, store->last_tried_version) + 1;
    TRY(root_write(store, &group->edit.root, header, &changes, err));
    store->is_writing = true;
    result committed = disk_commit(&changes, err);
    if (!failed(committed)) {
        edit_remember(&group->edit);
        store->root = group->edit.root;
    }
    store->is_writing = false;
    waitq_wake_all(&store->changed);
    return committed;
}

static void commit_a_group(struct store *store) {
    struct group group = {.edit = {.pager = &store->pager, .root = store->root}};
    struct err err;
    result outcome = gather(store, &group, &err);
    if (!failed(outcome) && group.tickets.count) {
        outcome = write_group(store, &group, &err);
    }
    LIST_EACH (ticket, &group.tickets, struct ticket, node) {
        finish(ticket, outcome, &err);
    }
    if (!failed(outcome) && group.edit.drafts.count) {
        edit_clean_up(&group.edit);
        store->needs_sweep = store->needs_sweep || group.drops_prefix;
        if (store->needs_sweep) {
            sweep_start(store);
        }
    }
    edit_free(&group.edit);
    charge_end(&group.charge);
}

static void run_committer(void *argument) {
    struct store *store = argument;
    TASK_ACTIVITY(ACTIVITY_STORE);
    while (store->queued.first) {
        commit_a_group(store);
        // Writers that were just answered get the chance to join the next group.
        task_yield();
    }
    store->has_committer = false;
    waitq_wake_all(&store->changed);
}

// Each writer does its own waiting for reads and syncs, side by side with the others, so the committer seldom waits.
static result prepare(struct store *store, const struct store_batch *batch, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = store};
    struct change change;
    for (struct slice rest = buf_slice(&batch->changes); batch_take_change(&rest, &change);) {
        struct blob_ref blob;
        TRY(change.entry.has_blob && blob_ref_take(&change.entry.value, &blob) ? blob_sync(&blob, err) : OK);
        TRY(store_find(&cursor, change.entry.key, err));
    }
    return batch->decide ? store_find(&cursor, batch->depends_on, err) : OK;
}

result store_commit(struct store *store, struct store_batch *batch, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    TRY(batch_check(batch, err));
    TRY(prepare(store, batch, err));
    REQUIRE(!store->is_stopped, err, ERR_CONFLICT, "the tenant is being removed");
    REQUIRE(!batch->is_barred || !*batch->is_barred, err, ERR_NOT_FOUND, "what this would write to has been removed");
    TRY(task_commit(err));
    if (!store->has_committer) {
        TRY(task_spawn(store->share, run_committer, store, NULL, err));
        store->has_committer = true;
    }
    struct ticket ticket = {.batch = batch, .err = err, .finished.cause = WAIT_DISK};
    list_push(&store->queued, &ticket.node);
    while (!ticket.is_finished) {
        task_wait_firmly(&ticket.finished);
    }
    return ticket.outcome;
}
