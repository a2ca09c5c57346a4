#include "enclave/files/path.h"

#include "base/utf8.h"
#include "enclave/files/content.h"

#define HASHED_NAME_MARK '%'
#define HASHED_NAME_BYTES (1 + 2 * sizeof(struct digest))

_Static_assert(PATH_MAX_BYTES <= FILE_BLOCK_BYTES, "a symbolic link's target fits a block");

struct walk {
    struct files *files;
    struct directory_slot *slot;  // `inode` is where the walk stands
    struct slice rest;
    struct buf expanded;  // holds `rest` once a link has been followed
    size_t depth;
    unsigned symlinks;
};

static void walk_end(struct walk *walk) {
    buf_free(&walk->expanded);
}

static void skip_slashes(struct slice *text) {
    while (slice_skip_prefix(text, "/")) {
    }
}

// True if it is only names, with one slash between each two.
static bool is_plain(struct slice text) {
    if (!text.len || text.data[text.len - 1] == '/' || slice_contains(text, 0)) {
        return false;
    }
    while (text.len) {
        struct slice name = slice_take_field(&text, '/');
        if (!name.len || name.len > FILE_NAME_MAX_BYTES || slice_is(name, ".") || slice_is(name, "..")) {
            return false;
        }
    }
    return true;
}

result path_read_symlink(struct files *files, const struct inode *inode, struct buf *out, struct err *err) {
    REQUIRE(inode->size && inode->size <= PATH_MAX_BYTES, err, ERR_HOST, FILES_FORGED);
    buf_free(out);
    *out = buf_with_limit(PATH_MAX_BYTES);
    uint8_t *room = buf_extend(out, inode->size);
    REQUIRE_MEMORY(room, err);
    TRY(content_read(files, inode, 0, room, inode->size, err));
    REQUIRE(utf8_is_valid(buf_slice(out)), err, ERR_HOST, FILES_FORGED);
    return OK;
}

static result follow(struct walk *walk, bool has_slash, struct err *err) {
    FILES_REQUIRE(++walk->symlinks <= PATH_SYMLINKS_MAX, walk->files, err, FILE_LOOP);
    DEFER(buf_free) struct buf target = {0};
    TRY(path_read_symlink(walk->files, &walk->slot->inode, &target, err));
    buf_put_text(&target, has_slash ? "/" : "");
    buf_put(&target, walk->rest);
    FILES_REQUIRE(target.failure != ERR_LIMIT, walk->files, err, FILE_NAME_TOO_LONG);
    TRY(buf_finish(&target, "a path", err));
    buf_free(&walk->expanded);
    walk->expanded = buf_move(&target);
    walk->rest = buf_slice(&walk->expanded);
    walk->slot->inode = walk->slot->directory;
    walk->depth--;
    return OK;
}

static result step(struct walk *walk, struct slice name, struct err *err) {
    struct files *files = walk->files;
    struct directory_slot *slot = walk->slot;
    FILES_REQUIRE(slot->is_taken, files, err, FILE_NO_ENTRY);
    FILES_REQUIRE(slot->inode.type == FILE_DIRECTORY, files, err, FILE_NOT_DIRECTORY);
    slot->name.len = 0;
    if (slice_is(name, ".")) {
        return task_step(NS_PER_US / 10, err);
    }
    if (slice_is(name, "..")) {
        FILES_REQUIRE(walk->depth, files, err, FILE_NOT_PERMITTED);
        walk->depth--;
        return inode_get(files, slot->inode.parent, &slot->inode, err);
    }
    FILES_REQUIRE(name.len <= FILE_NAME_MAX_BYTES, files, err, FILE_NAME_TOO_LONG);
    FILES_REQUIRE(!slice_contains(name, 0), files, err, FILE_INVALID);
    slot->directory = slot->inode;
    slot->name = file_name_new(name);
    walk->depth++;
    return directory_look_up(files, slot, err);
}

static result get_base(struct files *files, struct path path, struct inode *out, struct err *err) {
    FILES_REQUIRE(path.text.len <= PATH_MAX_BYTES, files, err, FILE_NAME_TOO_LONG);
    TRY(inode_get(files, path.base, out, err));
    FILES_REQUIRE(out->type == FILE_DIRECTORY, files, err, FILE_NOT_DIRECTORY);
    return OK;
}

static result resolve(struct files *files, struct path path, bool makes_parents, struct path_end *out,
                      struct err *err) {
    *out = (struct path_end){.slot.is_taken = true};
    struct directory_slot *slot = &out->slot;
    TRY(get_base(files, path, &slot->inode, err));
    FILES_REQUIRE(path.text.len, files, err, FILE_NO_ENTRY);
    DEFER(walk_end) struct walk walk = {files, slot, path.text};
    skip_slashes(&walk.rest);
    while (walk.rest.len) {
        size_t before = walk.rest.len;
        struct slice name = slice_take_field(&walk.rest, '/');
        skip_slashes(&walk.rest);
        out->has_trailing_slash = name.len < before;
        TRY(step(&walk, name, err));
        if (!slot->is_taken && makes_parents && is_plain(walk.rest)) {
            TRY(directory_create(files, slot, inode_new(FILE_DIRECTORY), err));
        } else if (slot->is_taken && slot->inode.type == FILE_SYMLINK && (walk.rest.len || path.follows_symlink)) {
            TRY(follow(&walk, out->has_trailing_slash, err));
        }
    }
    return OK;
}

result path_resolve(struct files *files, struct path path, struct path_end *out, struct err *err) {
    return resolve(files, path, false, out, err);
}

result path_resolve_making_parents(struct files *files, struct path path, struct path_end *out, struct err *err) {
    return resolve(files, path, true, out, err);
}

result path_require_found(struct files *files, const struct path_end *end, struct err *err) {
    FILES_REQUIRE(end->slot.is_taken, files, err, FILE_NO_ENTRY);
    FILES_REQUIRE(!end->has_trailing_slash || end->slot.inode.type == FILE_DIRECTORY, files, err, FILE_NOT_DIRECTORY);
    return OK;
}

result path_find(struct files *files, struct path path, struct path_end *out, struct err *err) {
    TRY(path_resolve(files, path, out, err));
    return path_require_found(files, out, err);
}

static struct slice key_of(struct slice text) {
    while (slice_skip_prefix(&text, "./") || slice_skip_prefix(&text, "/")) {
    }
    return text;
}

result path_look_up_hashed(struct files *files, struct path path, struct path_end *out, struct err *err) {
    *out = (struct path_end){0};
    TRY(get_base(files, path, &out->slot.directory, err));
    struct digest hash;
    TRY(crypto_hash(key_of(path.text), &hash, err));
    task_spend(crypto_cost_ns(path.text.len));
    DEFER(buf_free) struct buf name = buf_with_limit(HASHED_NAME_BYTES);
    buf_put_u8(&name, HASHED_NAME_MARK);
    buf_put_hex(&name, SLICE_OF(hash));
    TRY(buf_finish(&name, "a file's name", err));
    out->slot.name = file_name_new(buf_slice(&name));
    return directory_look_up(files, &out->slot, err);
}

result path_resolve_key(struct files *files, struct path path, bool creates, struct path_end *out, struct err *err) {
    path.text = key_of(path.text);
    TRY(path_look_up_hashed(files, path, out, err));
    // Otherwise a key could be chosen to name the file of another.
    bool looks_hashed = path.text.len == HASHED_NAME_BYTES && path.text.data[0] == HASHED_NAME_MARK;
    if (out->slot.is_taken || looks_hashed || !is_plain(path.text)) {
        return OK;
    }
    struct path_end in_tree;
    result resolved = resolve(files, path, creates, &in_tree, err);
    if (resolved.code == ERR_DENIED && files->refusal == FILE_NOT_DIRECTORY) {
        return OK;
    }
    TRY(resolved);
    if (!creates || !in_tree.slot.is_taken || in_tree.slot.inode.type != FILE_DIRECTORY) {
        *out = in_tree;
    }
    return OK;
}
