#include "enclave/files/content.h"

#include "enclave/task/sliced.h"

#include <string.h>

#define DELETED_BLOCKS_MAX 128

_Static_assert(FILE_BLOCK_BYTES <= STORE_VALUE_MAX_BYTES, "a block fits an entry");
_Static_assert(DELETED_BLOCKS_MAX + 16 <= STORE_BATCH_CHANGES_MAX, "a rename that deletes a file fits a batch");

static struct slice prefix_of(const struct files *files, const struct inode *inode, struct store_key *room) {
    return app_data_key(files->journal->data, APP_DATA_BLOCK, SLICE_OF(inode->content), room);
}

// Big-endian, so that blocks sort in order.
static struct slice key_of(const struct files *files, const struct inode *inode, uint64_t offset,
                           struct store_key *room) {
    uint64_t index = __builtin_bswap64(offset / FILE_BLOCK_BYTES);
    return store_key_join(room, prefix_of(files, inode, room), SLICE_OF(index));
}

static result find_block(struct files *files, const struct inode *inode, uint64_t offset, struct journal_entry *out,
                         struct err *err) {
    struct store_key room;
    TRY(journal_find(files->journal, key_of(files, inode, offset, &room), out, err));
    REQUIRE(out->value.len <= FILE_BLOCK_BYTES, err, ERR_HOST, FILES_FORGED);
    return OK;
}

static result put_block(struct files *files, const struct inode *inode, uint64_t offset, struct slice block,
                        struct err *err) {
    struct store_key room;
    return journal_put(files->journal, key_of(files, inode, offset, &room), block, err);
}

result content_read(struct files *files, const struct inode *inode, uint64_t offset, uint8_t *out, size_t len,
                    struct err *err) {
    for (size_t done = 0; done < len;) {
        size_t within = (offset + done) % FILE_BLOCK_BYTES;
        size_t wanted = min_u64(len - done, FILE_BLOCK_BYTES - within);
        DEFER(journal_entry_end) struct journal_entry block = {0};
        TRY(find_block(files, inode, offset + done, &block, err));
        slice_take_up_to(&block.value, within);
        struct slice stored = slice_take_up_to(&block.value, wanted);
        memcpy(out + done, stored.data, stored.len);
        memset(out + done + stored.len, 0, wanted - stored.len);
        done += wanted;
        task_spend(sliced_copy_cost_ns(wanted));
    }
    return OK;
}

// Stages the deletion of blocks beyond the file's size, and notes whether more are left.
static result delete_stale_blocks(struct files *files, struct inode *inode, struct err *err) {
    struct store_key prefix_room;
    struct store_key room;
    struct slice prefix = prefix_of(files, inode, &prefix_room);
    struct slice key = inode->size ? key_of(files, inode, inode->size - 1, &room) : prefix;
    for (size_t deleted = 0;; deleted++) {
        DEFER(journal_entry_end) struct journal_entry next = {0};
        TRY(journal_find_after(files->journal, prefix, key, &next, err));
        inode->has_stale_blocks = next.exists;
        if (!next.exists || deleted == DELETED_BLOCKS_MAX) {
            return OK;
        }
        key = store_key_join(&room, next.key, SLICE(""));
        TRY(journal_delete(files->journal, key, err));
    }
}

static result save(struct files *files, struct inode *inode, struct err *err) {
    TRY(inode_put(files, inode, err));
    return files_apply(files, err);
}

// A file must not grow over what it held before it was cut.
static result finish_cutting(struct files *files, struct inode *inode, struct err *err) {
    while (inode->has_stale_blocks) {
        TRY(delete_stale_blocks(files, inode, err));
        TRY(save(files, inode, err));
    }
    return OK;
}

static result patch_block(struct files *files, const struct inode *inode, uint64_t offset, struct slice bytes,
                          struct err *err) {
    DEFER(journal_entry_end) struct journal_entry old = {0};
    TRY(find_block(files, inode, offset, &old, err));
    size_t within = offset % FILE_BLOCK_BYTES;
    size_t len = max_u64(old.value.len, within + bytes.len);
    DEFER(buf_free) struct buf block = buf_with_limit(len);
    uint8_t *room = buf_extend(&block, len);
    REQUIRE_MEMORY(room, err);
    memcpy(room, old.value.data, old.value.len);
    memset(room + old.value.len, 0, len - old.value.len);
    memcpy(room + within, bytes.data, bytes.len);
    task_spend(sliced_copy_cost_ns(len));
    return put_block(files, inode, offset, buf_slice(&block), err);
}

result content_write(struct files *files, struct inode *inode, uint64_t offset, struct slice *bytes, struct err *err) {
    FILES_REQUIRE(offset <= FILE_MAX_BYTES && bytes->len <= FILE_MAX_BYTES - offset, files, err, FILE_TOO_LARGE);
    TRY(finish_cutting(files, inode, err));
    while (bytes->len) {
        struct slice rest = *bytes;
        struct slice part = slice_take_up_to(&rest, FILE_BLOCK_BYTES - offset % FILE_BLOCK_BYTES);
        TRY((part.len == FILE_BLOCK_BYTES ? put_block : patch_block)(files, inode, offset, part, err));
        offset += part.len;
        inode->size = max_u64(inode->size, offset);
        inode->modified_ns = inode_now_ns();
        TRY(save(files, inode, err));
        *bytes = rest;
    }
    return OK;
}

result content_fill(struct files *files, struct inode *inode, struct slice bytes, struct err *err) {
    inode->size = bytes.len;
    return put_block(files, inode, 0, bytes, err);
}

result content_discard(struct files *files, struct inode *inode, struct err *err) {
    bool is_large = inode->size > DELETED_BLOCKS_MAX * FILE_BLOCK_BYTES || inode->has_stale_blocks;
    inode->size = 0;
    if (!is_large) {
        return delete_stale_blocks(files, inode, err);
    }
    struct store_key room;
    TRY(journal_drop_prefix(files->journal, prefix_of(files, inode, &room), err));
    inode->content = inode_new_id();
    inode->has_stale_blocks = false;
    return OK;
}

static result cut(struct files *files, struct inode *inode, uint64_t size, struct err *err) {
    DEFER(journal_entry_end) struct journal_entry last = {0};
    TRY(find_block(files, inode, size - 1, &last, err));
    size_t kept = (size - 1) % FILE_BLOCK_BYTES + 1;
    TRY(last.value.len > kept ? put_block(files, inode, size - 1, slice_new(last.value.data, kept), err) : OK);
    inode->size = size;
    return delete_stale_blocks(files, inode, err);
}

result content_resize(struct files *files, struct inode *inode, uint64_t size, struct err *err) {
    FILES_REQUIRE(size <= FILE_MAX_BYTES, files, err, FILE_TOO_LARGE);
    if (!size) {
        TRY(content_discard(files, inode, err));
    } else if (size < inode->size) {
        TRY(cut(files, inode, size, err));
    } else {
        TRY(finish_cutting(files, inode, err));
        inode->size = size;
    }
    inode->modified_ns = inode_now_ns();
    TRY(save(files, inode, err));
    return finish_cutting(files, inode, err);
}
