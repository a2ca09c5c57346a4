#include "enclave/store/node.h"

#include "enclave/store/blob.h"

#include <string.h>

#define HAS_BLOB 0x8000

_Static_assert(NODE_VALUE_MAX_BYTES < HAS_BLOB, "a value's length leaves room for the flag");

// Every search runs through this, so it does its own arithmetic, with one check for the whole entry.
static inline bool take_entry(struct slice *entries, struct node_entry *out) {
    uint16_t lengths[2];
    if (entries->len < sizeof lengths) {
        return false;
    }
    memcpy(lengths, entries->data, sizeof lengths);
    size_t key_len = lengths[0];
    size_t value_len = lengths[1] & ~HAS_BLOB;
    size_t len = sizeof lengths + key_len + value_len;
    if (entries->len < len) {
        return false;
    }
    const uint8_t *key = entries->data + sizeof lengths;
    *out = (struct node_entry){slice_new(key, key_len), slice_new(key + key_len, value_len), lengths[1] & HAS_BLOB};
    *entries = slice_new(entries->data + len, entries->len - len);
    return true;
}

bool node_take_entry(struct slice *entries, struct node_entry *out) {
    return take_entry(entries, out);
}

bool node_is_well_formed(struct slice entries, uint32_t level) {
    bool is_sound = entries.len && level < NODE_LEVELS_MAX;
    for (struct node_entry entry; is_sound && take_entry(&entries, &entry);) {
        is_sound = entry.key.len <= NODE_KEY_MAX_BYTES && entry.value.len <= NODE_VALUE_MAX_BYTES &&
                   (!entry.has_blob || entry.value.len >= sizeof(struct blob_ref)) &&
                   (!level || entry.value.len == sizeof(struct page_ref));
    }
    return is_sound && !entries.len;
}

result node_step_down(unsigned *above, unsigned level, struct err *err) {
    REQUIRE(level < *above, err, ERR_HOST, NODE_FORGED);
    *above = level;
    return OK;
}

static void write_entry(uint8_t *to, const struct node_entry *entry) {
    uint16_t lengths[2] = {(uint16_t)entry->key.len, (uint16_t)(entry->value.len | (entry->has_blob ? HAS_BLOB : 0))};
    const struct slice parts[] = {SLICE_OF(lengths), entry->key, entry->value};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        to = parts[i].len ? mempcpy(to, parts[i].data, parts[i].len) : to;
    }
}

void node_put_entry(struct buf *out, const struct node_entry *entry) {
    node_splice(out, out->len, 0, entry);
}

struct page_ref node_child(const struct node_entry *entry) {
    struct page_ref child;
    struct slice value = entry->value;
    ASSERT(slice_take_copy(&value, &child, sizeof child));
    return child;
}

struct slice node_from_key(struct slice entries, struct slice key) {
    struct node_entry entry;
    for (struct slice rest = entries; take_entry(&rest, &entry) && slice_compare(entry.key, key) < 0;) {
        entries = rest;
    }
    return entries;
}

struct slice node_from_child(struct slice entries, struct slice key) {
    struct node_entry entry;
    struct slice next = entries;
    ASSERT(node_take_entry(&next, &entry));
    for (struct slice rest = next; take_entry(&rest, &entry) && slice_compare(entry.key, key) <= 0; next = rest) {
        entries = next;
    }
    return entries;
}

void node_splice(struct buf *entries, size_t offset, size_t removed, const struct node_entry *entry) {
    size_t added = entry ? node_entry_bytes(entry) : 0;
    size_t tail = entries->len - offset - removed;
    if (added > removed && !buf_extend(entries, added - removed)) {
        return;
    }
    memmove(entries->data + offset + added, entries->data + offset + removed, tail);
    if (entry) {
        write_entry(entries->data + offset, entry);
    }
    buf_shorten(entries, removed > added ? removed - added : 0);
}

size_t node_split_offset(struct slice entries, bool is_leaf, bool grows_at_end) {
    if (entries.len <= NODE_TARGET_BYTES) {
        return 0;
    }
    // Each inner node keeps two children, so that even the longest keys give a tree of logarithmic depth.
    size_t fewest = is_leaf ? 1 : 2;
    size_t count = 0;
    struct node_entry entry;
    for (struct slice rest = entries; node_take_entry(&rest, &entry);) {
        count++;
    }
    size_t wanted = grows_at_end ? NODE_TARGET_BYTES : min_u64(entries.len / 2, NODE_TARGET_BYTES);
    size_t offset = 0;
    struct slice rest = entries;
    for (size_t left = 1; left + fewest <= count && node_take_entry(&rest, &entry); left++) {
        if (left == fewest || (left > fewest && entries.len - rest.len <= wanted)) {
            offset = entries.len - rest.len;
        }
    }
    return offset;
}

struct slice node_separator(struct slice entries, size_t offset, bool is_leaf) {
    struct slice left = slice_take_up_to(&entries, offset);
    struct node_entry first;
    ASSERT(node_take_entry(&entries, &first));
    if (!is_leaf) {
        return first.key;
    }
    struct node_entry last = {0};
    while (left.len) {
        ASSERT(node_take_entry(&left, &last));
    }
    // The shortest key that sorts after all on the left.
    size_t shared = 0;
    while (shared < min_u64(last.key.len, first.key.len) && last.key.data[shared] == first.key.data[shared]) {
        shared++;
    }
    return slice_take_up_to(&first.key, shared + 1);
}
