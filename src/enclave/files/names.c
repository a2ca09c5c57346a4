#include "enclave/files/names.h"

#include "enclave/files/content.h"

static result open_new(struct files *files, struct path_end *end, struct open_options options, struct err *err) {
    FILES_REQUIRE(options.creates, files, err, FILE_NO_ENTRY);
    FILES_REQUIRE(!end->has_trailing_slash || options.wants_directory, files, err, FILE_IS_DIRECTORY);
    return directory_create(files, &end->slot, inode_new(options.wants_directory ? FILE_DIRECTORY : FILE_REGULAR), err);
}

static result open_existing(struct files *files, struct path_end *end, struct open_options options, struct err *err) {
    struct inode *inode = &end->slot.inode;
    FILES_REQUIRE(!options.creates || !options.is_exclusive, files, err, FILE_EXISTS);
    if (inode->type == FILE_DIRECTORY) {
        FILES_REQUIRE(options.wants_directory || !(options.creates || options.writes), files, err, FILE_IS_DIRECTORY);
        FILES_REQUIRE(!options.truncates, files, err, FILE_IS_DIRECTORY);
        return OK;
    }
    FILES_REQUIRE(!options.wants_directory && !end->has_trailing_slash, files, err, FILE_NOT_DIRECTORY);
    FILES_REQUIRE(inode->type == FILE_REGULAR, files, err, FILE_LOOP);
    return options.truncates ? content_resize(files, inode, 0, err) : OK;
}

result names_open(struct files *files, struct path path, struct open_options options, struct inode *out,
                  struct err *err) {
    struct path_end end;
    if (names_is_key(path, options)) {
        options.creates |= options.truncates;
        TRY(path_resolve_key(files, path, options.creates, &end, err));
    } else {
        path.follows_symlink &= !(options.creates && options.is_exclusive);
        TRY((options.creates ? path_resolve_making_parents : path_resolve)(files, path, &end, err));
    }
    TRY((end.slot.is_taken ? open_existing : open_new)(files, &end, options, err));
    *out = end.slot.inode;
    return OK;
}

result names_find(struct files *files, struct path path, struct inode *out, struct err *err) {
    struct path_end end = {0};
    TRY(path.follows_symlink ? OK : path_look_up_hashed(files, path, &end, err));
    path.follows_symlink |= path.text.len && path.text.data[path.text.len - 1] == '/';
    TRY(end.slot.is_taken ? OK : path_find(files, path, &end, err));
    *out = end.slot.inode;
    return OK;
}

result names_make_directory(struct files *files, struct path path, struct err *err) {
    struct path_end end;
    TRY(path_resolve(files, path, &end, err));
    return directory_create(files, &end.slot, inode_new(FILE_DIRECTORY), err);
}

// For a new name of something other than a directory.
static result find_free_slot(struct files *files, struct path path, struct path_end *end, struct err *err) {
    TRY(path_resolve(files, path, end, err));
    FILES_REQUIRE(!end->slot.is_taken, files, err, FILE_EXISTS);
    FILES_REQUIRE(!end->has_trailing_slash, files, err, FILE_NO_ENTRY);
    return OK;
}

result names_make_symlink(struct files *files, struct path path, struct slice target, struct err *err) {
    FILES_REQUIRE(target.len, files, err, FILE_NO_ENTRY);
    FILES_REQUIRE(target.len <= PATH_MAX_BYTES, files, err, FILE_NAME_TOO_LONG);
    FILES_REQUIRE(target.data[0] != '/', files, err, FILE_NOT_PERMITTED);
    struct path_end end;
    TRY(find_free_slot(files, path, &end, err));
    struct inode inode = inode_new(FILE_SYMLINK);
    TRY(content_fill(files, &inode, target, err));
    return directory_create(files, &end.slot, inode, err);
}

result names_link(struct files *files, struct path from, struct path to, struct err *err) {
    struct path_end source;
    struct path_end end;
    TRY(path_find(files, from, &source, err));
    TRY(find_free_slot(files, to, &end, err));
    struct inode *inode = &source.slot.inode;
    FILES_REQUIRE(inode->type != FILE_DIRECTORY, files, err, FILE_NOT_PERMITTED);
    inode->links++;
    TRY(inode_put(files, inode, err));
    TRY(directory_set(files, &end.slot, inode, err));
    return files_apply(files, err);
}

static result require_empty(struct files *files, const struct inode *directory, struct err *err) {
    bool has_entry = false;
    TRY(directory_next(files, directory->id, &(struct directory_position){0}, &has_entry, err));
    FILES_REQUIRE(!has_entry, files, err, FILE_NOT_EMPTY);
    return OK;
}

// Each round takes a step, so the call's deadline ends even a forged circle of parents.
static result require_outside(struct files *files, struct inode directory, uint64_t moved_id, struct err *err) {
    while (directory.id != INODE_ROOT) {
        FILES_REQUIRE(directory.id != moved_id, files, err, FILE_INVALID);
        FILES_REQUIRE(directory.links, files, err, FILE_NO_ENTRY);
        TRY(inode_get(files, directory.parent, &directory, err));
    }
    return OK;
}

static result check_rename(struct files *files, const struct inode *moved, const struct directory_slot *to,
                           struct err *err) {
    if (moved->type != FILE_DIRECTORY) {
        FILES_REQUIRE(!to->is_taken || to->inode.type != FILE_DIRECTORY, files, err, FILE_IS_DIRECTORY);
        return OK;
    }
    TRY(require_outside(files, to->directory, moved->id, err));
    FILES_REQUIRE(!to->is_taken || to->inode.type == FILE_DIRECTORY, files, err, FILE_NOT_DIRECTORY);
    return to->is_taken ? require_empty(files, &to->inode, err) : OK;
}

result names_rename(struct files *files, struct path from, struct path to, struct err *err) {
    struct path_end source;
    struct path_end end;
    TRY(path_resolve(files, from, &source, err));
    TRY(path_resolve(files, to, &end, err));
    TRY(path_require_found(files, &source, err));
    struct inode *moved = &source.slot.inode;
    FILES_REQUIRE(source.slot.name.len && end.slot.name.len, files, err, FILE_INVALID);
    FILES_REQUIRE(!end.has_trailing_slash || moved->type == FILE_DIRECTORY, files, err, FILE_NOT_DIRECTORY);
    if (end.slot.is_taken && end.slot.inode.id == moved->id) {
        return OK;
    }
    TRY(check_rename(files, moved, &end.slot, err));
    TRY(end.slot.is_taken ? files_drop_link(files, &end.slot.inode, err) : OK);
    moved->parent = moved->type == FILE_DIRECTORY ? end.slot.directory.id : 0;
    TRY(inode_put(files, moved, err));
    TRY(directory_clear(files, &source.slot, err));
    TRY(directory_set(files, &end.slot, moved, err));
    return files_apply(files, err);
}

static result remove_name(struct files *files, struct directory_slot *slot, struct err *err) {
    TRY(directory_clear(files, slot, err));
    TRY(files_drop_link(files, &slot->inode, err));
    return files_apply(files, err);
}

result names_remove_file(struct files *files, struct path path, struct err *err) {
    struct path_end end;
    TRY(path_find(files, path, &end, err));
    FILES_REQUIRE(end.slot.inode.type != FILE_DIRECTORY, files, err, FILE_IS_DIRECTORY);
    return remove_name(files, &end.slot, err);
}

result names_remove_directory(struct files *files, struct path path, struct err *err) {
    struct path_end end;
    TRY(path_find(files, path, &end, err));
    FILES_REQUIRE(end.slot.inode.type == FILE_DIRECTORY, files, err, FILE_NOT_DIRECTORY);
    FILES_REQUIRE(end.slot.name.len, files, err, FILE_INVALID);
    TRY(require_empty(files, &end.slot.inode, err));
    return remove_name(files, &end.slot, err);
}
