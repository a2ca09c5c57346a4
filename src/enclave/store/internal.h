// What the parts of the store share.
#pragma once

#include "enclave/store/edit.h"
#include "enclave/store/store.h"
#include "enclave/task/task.h"

#define HEADER_PAGE 0
#define ROOT_PAGE 1

struct store {
    struct pager pager;
    struct root root;  // as committed
    // The host may keep a root that it says it could not write, so no other root gets that version.
    uint64_t last_tried_version;
    struct share *share;
    struct account *account;
    uint64_t limit_bytes;
    uint64_t reserved_bytes;

    struct list queued;  // batches that wait for the next commit
    struct waitq changed;
    bool has_committer;
    bool is_writing;  // so the host may have pages that are newer than `root`
    bool has_sweeper;
    bool needs_sweep;
    bool is_stopped;
};

struct change {
    enum {
        CHANGE_PUT,
        CHANGE_DELETE,
    } kind;
    struct node_entry entry;
};

struct store_entry store_entry_of(const struct node_entry *entry);

MUST_USE bool batch_take_change(struct slice *changes, struct change *out);
RESULT batch_check(const struct store_batch *batch, struct err *err);

// Adds the sealed root, and the header unless it is empty.
RESULT root_write(const struct store *store, const struct root *root, struct slice header, struct disk_changes *changes,
                  struct err *err);
RESULT store_check_room(const struct store *store, uint64_t used_bytes, uint64_t more_bytes, struct err *err);

// Starts deleting the prefixes that have been dropped, unless that is under way.
void sweep_start(struct store *store);
