// Deletes what lies under dropped prefixes, a batch at a time. Each prefix is noted in the store until that is done,
// so a restart takes it up again.

#include "enclave/store/internal.h"

#define KEYS_PER_BATCH 128

static result sweep_a_batch(struct store *store, bool *is_done, struct err *err) {
    static const uint8_t notes[] = {STORE_RESERVED_BYTE};
    DEFER(store_cursor_end) struct store_cursor note = {.store = store};
    TRY(store_seek(&note, SLICE_OF(notes), SLICE(""), err));
    *is_done = !note.has_entry;
    if (*is_done) {
        return OK;
    }
    struct slice prefix = note.entry.key;
    slice_take_up_to(&prefix, sizeof notes);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = store};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    while (cursor.has_entry && batch.count < KEYS_PER_BATCH) {
        store_batch_delete(&batch, cursor.entry.key);
        TRY(store_next(&cursor, prefix, err));
    }
    if (!cursor.has_entry) {
        store_batch_delete(&batch, note.entry.key);
    }
    return store_commit(store, &batch, err);
}

static void run_sweeper(void *argument) {
    struct store *store = argument;
    TASK_ACTIVITY(ACTIVITY_STORE);
    struct err err;
    bool is_done = false;
    bool has_failed = false;
    while (!store->is_stopped && !has_failed && (!is_done || store->needs_sweep)) {
        store->needs_sweep = false;
        has_failed = failed(sweep_a_batch(store, &is_done, &err));
    }
    // After a failure, the next commit that succeeds starts another try.
    store->needs_sweep = has_failed;
    store->has_sweeper = false;
    waitq_wake_all(&store->changed);
}

void sweep_start(struct store *store) {
    struct err refusal;
    if (!store->has_sweeper && !store->is_stopped) {
        store->has_sweeper = !failed(task_spawn(store->share, run_sweeper, store, NULL, &refusal));
        store->needs_sweep = true;
    }
}
