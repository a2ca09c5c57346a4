// The changes to an app's files that are not durable yet, laid over its part of the store. They go to the store as one
// batch, so a crash leaves the files as they were after some whole edit, with all earlier edits and no later one.
//
// An edit is staged with put, delete and drop_prefix, and then applied or abandoned as a whole. Only one task may use a
// journal at a time. All functions that take `err` take steps and may wait.
#pragma once

#include "enclave/memory/ledger.h"
#include "enclave/store/app_data.h"

// Someone who must learn if edits are lost. Zeroed memory has made none.
struct journal_writer {
    struct list_node node;  // linked while it has edits that are not durable
    bool has_lost_edits;
    struct err cause;
};

// Set `data` and `account`, and leave the rest zero.
struct journal {
    const struct app_data *data;
    struct account *account;
    struct journal_changes {
        struct tree by_key;
        size_t batch_bytes;
        int64_t growth_bytes;  // of what counts against the tenant's disk limit
    } staged, applied;
    struct store_reservation reservation;
    struct list writers;
};

// Forgets all that is not durable.
void journal_free(struct journal *journal);

// Its slices are valid until an edit is applied or flushed. DEFER(journal_entry_end) struct journal_entry entry = {0}.
struct journal_entry {
    bool exists;
    struct slice key;
    struct slice value;
    struct store_cursor cursor;
};

void journal_entry_end(struct journal_entry *entry);
// These two do not see what is only staged.
RESULT journal_find(struct journal *journal, struct slice key, struct journal_entry *out, struct err *err);
// The first entry with `prefix` whose key sorts after `after`, which starts with it too and must not borrow from `out`.
RESULT journal_find_after(struct journal *journal, struct slice prefix, struct slice after, struct journal_entry *out,
                          struct err *err);

// An edit must fit a batch of the store.
RESULT journal_put(struct journal *journal, struct slice key, struct slice value, struct err *err);
RESULT journal_delete(struct journal *journal, struct slice key, struct err *err);
// As store_batch_drop_prefix.
RESULT journal_drop_prefix(struct journal *journal, struct slice prefix, struct err *err);
void journal_abandon(struct journal *journal);
// Flushes first if the journal is full. ERR_LIMIT if the edit would pass the tenant's disk limit. `writer` may be NULL
// for an edit that nobody would miss; otherwise the task can no longer be cancelled.
RESULT journal_apply(struct journal *journal, struct journal_writer *writer, struct err *err);

// Makes the applied edits durable. If the store refuses them, they are lost: keeping them would block every later edit,
// even the deletion that makes room. A failure that is only this task's, such as its deadline, keeps them.
RESULT journal_flush(struct journal *journal, struct err *err);
// Takes the applied edits back, and tells their writers why.
void journal_lose(struct journal *journal, const struct err *cause);
