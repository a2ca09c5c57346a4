// From a path to the slot that it names. A path never leads out of the directory that it starts in, and a leading
// slash means that directory too.
#pragma once

#include "enclave/files/directory.h"

#define PATH_MAX_BYTES (4 * KIB)
#define PATH_SYMLINKS_MAX 40

struct path {
    uint64_t base;  // the id of the directory that it starts in
    struct slice text;
    bool follows_symlink;  // at its end; those on the way are always followed
};

struct path_end {
    struct directory_slot slot;  // without a name if the path ends in "." or "..", or is only slashes
    bool has_trailing_slash;
};

RESULT path_resolve(struct files *files, struct path path, struct path_end *out, struct err *err);
// The same for a file that is about to be made: it makes the directories on the way.
RESULT path_resolve_making_parents(struct files *files, struct path path, struct path_end *out, struct err *err);
// For a path that must lead to something. path_find resolves it first.
RESULT path_require_found(struct files *files, const struct path_end *end, struct err *err);
RESULT path_find(struct files *files, struct path path, struct path_end *out, struct err *err);

// Guests written for Enclave OS (Mini) use any text as a path, such as "a//b", or both "a" and "a/b". Where a tree
// cannot hold such a key, its file gets a name made from its hash, in the directory that the path starts in.
//
// The slot of that name.
RESULT path_look_up_hashed(struct files *files, struct path path, struct path_end *out, struct err *err);
// The slot for a key: in the tree if that can hold it.
RESULT path_resolve_key(struct files *files, struct path path, bool creates, struct path_end *out, struct err *err);

// Replaces the contents of `out`.
RESULT path_read_symlink(struct files *files, const struct inode *inode, struct buf *out, struct err *err);
