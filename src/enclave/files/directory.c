#include "enclave/files/directory.h"

#include "base/utf8.h"

#include <string.h>

struct stored_entry {
    uint64_t id, type;
};

struct file_name file_name_new(struct slice text) {
    ASSERT(text.len <= FILE_NAME_MAX_BYTES);
    struct file_name name = {(uint8_t)text.len};
    memcpy(name.bytes, text.data, text.len);
    return name;
}

static struct slice key_of(const struct files *files, uint64_t id, const struct file_name *name,
                           struct store_key *room) {
    return store_key_join(room, app_data_key(files->journal->data, APP_DATA_DIRECTORY_ENTRY, SLICE_OF(id), room),
                          file_name_slice(name));
}

static result parse(struct slice value, struct stored_entry *out, struct err *err) {
    REQUIRE(slice_take_copy(&value, out, sizeof *out) && file_type_is_known(out->type), err, ERR_HOST, FILES_FORGED);
    return OK;
}

result directory_look_up(struct files *files, struct directory_slot *slot, struct err *err) {
    struct store_key room;
    DEFER(journal_entry_end) struct journal_entry entry = {0};
    TRY(journal_find(files->journal, key_of(files, slot->directory.id, &slot->name, &room), &entry, err));
    slot->is_taken = entry.exists;
    if (!entry.exists) {
        return OK;
    }
    struct stored_entry stored;
    TRY(parse(entry.value, &stored, err));
    return inode_get(files, stored.id, &slot->inode, err);
}

result directory_next(struct files *files, uint64_t id, struct directory_position *position, bool *has_entry,
                      struct err *err) {
    struct store_key room;
    struct slice after = key_of(files, id, &position->name, &room);
    struct slice prefix = slice_new(after.data, after.len - position->name.len);
    DEFER(journal_entry_end) struct journal_entry entry = {0};
    TRY(journal_find_after(files->journal, prefix, after, &entry, err));
    *has_entry = entry.exists;
    if (!entry.exists) {
        return OK;
    }
    struct stored_entry stored;
    TRY(parse(entry.value, &stored, err));
    slice_take_up_to(&entry.key, prefix.len);
    REQUIRE(entry.key.len <= FILE_NAME_MAX_BYTES && utf8_is_valid(entry.key), err, ERR_HOST, FILES_FORGED);
    *position = (struct directory_position){file_name_new(entry.key), (enum file_type)stored.type};
    return OK;
}

static result touch(struct files *files, struct inode *directory, struct err *err) {
    directory->modified_ns = inode_now_ns();
    return inode_put(files, directory, err);
}

result directory_set(struct files *files, struct directory_slot *slot, const struct inode *inode, struct err *err) {
    // A directory that was removed while it was open stays empty.
    FILES_REQUIRE(slot->directory.links, files, err, FILE_NO_ENTRY);
    struct store_key room;
    struct stored_entry stored = {inode->id, inode->type};
    TRY(journal_put(files->journal, key_of(files, slot->directory.id, &slot->name, &room), SLICE_OF(stored), err));
    return touch(files, &slot->directory, err);
}

result directory_clear(struct files *files, struct directory_slot *slot, struct err *err) {
    struct store_key room;
    TRY(journal_delete(files->journal, key_of(files, slot->directory.id, &slot->name, &room), err));
    return touch(files, &slot->directory, err);
}

result directory_create(struct files *files, struct directory_slot *slot, struct inode inode, struct err *err) {
    FILES_REQUIRE(!slot->is_taken, files, err, FILE_EXISTS);
    inode.parent = inode.type == FILE_DIRECTORY ? slot->directory.id : 0;
    TRY(inode_put(files, &inode, err));
    TRY(directory_set(files, slot, &inode, err));
    TRY(files_apply(files, err));
    slot->is_taken = true;
    slot->inode = inode;
    return OK;
}
