// The next version of a tree, while it is being made. Nodes are copied as they change, so readers go on with the old
// version, and giving up is just edit_free.
#pragma once

#include "base/tree.h"
#include "enclave/store/page.h"

// All that the sealed root holds.
struct root {
    uint64_t version;
    uint64_t last_page_id;
    uint64_t used_bytes;  // keys, values and blobs
    struct page_ref top;
};

// The pages below this id are not the tree's.
#define FIRST_TREE_PAGE 16

// Set `pager` and `root`, and leave the rest zero.
struct edit {
    struct pager *pager;
    struct root root;
    struct tree drafts;  // changed nodes, by page id
    size_t draft_bytes;
    struct buf kept_blobs;  // names
    struct buf forgotten_blobs;
};

void edit_free(struct edit *edit);

// What an entry adds to `used_bytes`.
uint64_t edit_cost_bytes(const struct node_entry *entry);

// An entry, until the edit next changes. DEFER(edit_found_end) struct edit_found found = {0}.
struct edit_found {
    bool exists;
    struct node_entry entry;
    const struct page *held;
};

void edit_found_end(struct edit_found *found);

// All of these may wait for pages. The edit is of no more use after a failure, except one of edit_find.
//
// Finds the entry that has this key now.
RESULT edit_find(struct edit *edit, struct slice key, struct edit_found *out, struct err *err);
// Puts `entry` under `key`, or removes the key if `entry` is NULL.
RESULT edit_set(struct edit *edit, struct slice key, const struct node_entry *entry, struct err *err);
// Seals the changed nodes into `changes`, and brings `root.top` up to date.
RESULT edit_write(struct edit *edit, struct disk_changes *changes, struct err *err);

// Once the changes are durable and before `root` is published: moves the new nodes to the cache.
void edit_remember(struct edit *edit);
// Once `root` is published: drops the old nodes from the cache, and deletes the blobs that no entry has any more.
void edit_clean_up(struct edit *edit);
