// A batch is a byte for each change's kind, followed by an entry as a node has it.

#include "enclave/store/internal.h"

#include <string.h>

_Static_assert(STORE_KEY_MAX_BYTES + 2 <= NODE_KEY_MAX_BYTES,
               "a dropped prefix fits in a key, and so does its successor");
_Static_assert(STORE_VALUE_MAX_BYTES + sizeof(struct blob_ref) <= NODE_VALUE_MAX_BYTES, "a value fits beside its blob");

struct slice store_key_join(struct store_key *room, struct slice first, struct slice second) {
    first = slice_take_up_to(&first, sizeof room->bytes);
    second = slice_take_up_to(&second, sizeof room->bytes - first.len);
    memmove(room->bytes, first.data, first.len);
    if (second.len) {
        memcpy(room->bytes + first.len, second.data, second.len);
    }
    return slice_new(room->bytes, first.len + second.len);
}

void store_batch_free(struct store_batch *batch) {
    buf_free(&batch->changes);
    buf_free(&batch->header);
    *batch = (struct store_batch){0};
}

// A change that fails counts too. Callers skip the commit of an empty batch, and only a commit reports the failure.
static void add(struct store_batch *batch, struct change change, size_t own_bytes) {
    batch->count++;
    if (change.entry.key.len > STORE_KEY_MAX_BYTES || change.entry.value.len > STORE_VALUE_MAX_BYTES + own_bytes) {
        batch->has_oversized_entry = true;
        return;
    }
    batch->changes.limit = STORE_BATCH_MAX_BYTES;
    buf_put_u8(&batch->changes, (uint8_t)change.kind);
    node_put_entry(&batch->changes, &change.entry);
}

static void add_built(struct store_batch *batch, struct change change, const struct buf *part, size_t own_bytes) {
    if (part->failure == ERR_MEMORY) {
        batch->changes.failure = ERR_MEMORY;
    } else if (part->failure) {
        batch->has_oversized_entry = true;
    }
    add(batch, change, own_bytes);
}

void store_batch_put(struct store_batch *batch, struct slice key, struct slice value) {
    add(batch, (struct change){CHANGE_PUT, {key, value}}, 0);
}

void store_batch_put_blob(struct store_batch *batch, struct slice key, struct slice value,
                          const struct blob_ref *blob) {
    DEFER(buf_free) struct buf joined = buf_with_limit(NODE_VALUE_MAX_BYTES);
    blob_ref_put(&joined, blob);
    size_t own_bytes = joined.len;
    buf_put(&joined, value);
    add_built(batch, (struct change){CHANGE_PUT, {key, buf_slice(&joined), .has_blob = true}}, &joined, own_bytes);
}

void store_batch_delete(struct store_batch *batch, struct slice key) {
    add(batch, (struct change){CHANGE_DELETE, {key}}, 0);
}

void store_batch_drop_prefix(struct store_batch *batch, struct slice prefix) {
    DEFER(buf_free) struct buf key = buf_with_limit(STORE_KEY_MAX_BYTES);
    buf_put_u8(&key, STORE_RESERVED_BYTE);
    buf_put(&key, prefix);
    add_built(batch, (struct change){CHANGE_PUT, {buf_slice(&key)}}, &key, 0);
}

void store_batch_set_header(struct store_batch *batch, struct slice header) {
    batch->header.limit = ABI_PAYLOAD_MAX;
    buf_put(&batch->header, header);
}

void store_batch_drop_space(struct store_batch *batch, uint64_t space) {
    batch->dropped_space = space;
}

result batch_check(const struct store_batch *batch, struct err *err) {
    REQUIRE(!batch->has_oversized_entry, err, ERR_LIMIT,
            "a key is longer than the store's limit of %d bytes, or a value longer than %zu", STORE_KEY_MAX_BYTES,
            STORE_VALUE_MAX_BYTES);
    REQUIRE(batch->count <= STORE_BATCH_CHANGES_MAX, err, ERR_LIMIT,
            "%zu changes at once are more than the store's limit of %d", batch->count, STORE_BATCH_CHANGES_MAX);
    TRY(buf_finish(&batch->header, "the store's header", err));
    return buf_finish(&batch->changes, "the changes to the store", err);
}

bool batch_take_change(struct slice *changes, struct change *out) {
    uint8_t kind = 0;
    bool has_change = slice_take_u8(changes, &kind) && node_take_entry(changes, &out->entry);
    out->kind = kind;
    return has_change;
}
