// The contents of one page of a B+tree: entries in the order of their keys, back to back. No I/O happens here.
// docs/storage.md has the format.
//
// The host and a store's owner together can work out its key, and then seal whatever they like. That must harm no other
// store, so a node is checked when it is opened, and each step down the tree when it is taken.
#pragma once

#include "base/buf.h"
#include "enclave/trust/crypto.h"

#define NODE_KEY_MAX_BYTES 1280
#define NODE_VALUE_MAX_BYTES (20 * KIB)
// A node that is larger is split, if it has entries enough. One of this size fills a page of memory and of SQLite.
#define NODE_TARGET_BYTES 3832
#define NODE_ENTRY_HEADER_BYTES 4
// Every inner node was made with two children, so no disk holds a tree this deep.
#define NODE_LEVELS_MAX 48
#define NODE_FORGED "the stored state has a forged page"

struct node_entry {
    struct slice key;
    struct slice value;
    bool has_blob;  // the value starts with a blob's reference
};

// The value of an entry in an inner node. The child holds the keys from that entry's on, and the first child also all
// that sort before.
struct page_ref {
    uint64_t id;  // 0 for no page
    uint8_t tag[CRYPTO_TAG_BYTES];
};

static inline size_t node_entry_bytes(const struct node_entry *entry) {
    return NODE_ENTRY_HEADER_BYTES + entry->key.len + entry->value.len;
}

// The other functions rely on this.
MUST_USE bool node_is_well_formed(struct slice entries, uint32_t level);
// Levels fall on the way down, so no walk goes round in circles. `above` starts at NODE_LEVELS_MAX.
RESULT node_step_down(unsigned *above, unsigned level, struct err *err);

MUST_USE bool node_take_entry(struct slice *entries, struct node_entry *out);
void node_put_entry(struct buf *out, const struct node_entry *entry);
struct page_ref node_child(const struct node_entry *entry);

// For a leaf: the entries from the first whose key is not below `key`.
struct slice node_from_key(struct slice entries, struct slice key);
// For an inner node: the entries from the one whose child would hold `key`.
struct slice node_from_child(struct slice entries, struct slice key);

// Replaces `removed` bytes at `offset` with `entry`, which may be NULL. Failure shows in buf_finish.
void node_splice(struct buf *entries, size_t offset, size_t removed, const struct node_entry *entry);

// Where to cut a node in two, or 0 to leave it whole. A node that `grows_at_end` is left full, which suits keys that
// come in order.
size_t node_split_offset(struct slice entries, bool is_leaf, bool grows_at_end);
// The key for the parent's entry of the right half. It borrows from that half.
struct slice node_separator(struct slice entries, size_t offset, bool is_leaf);
