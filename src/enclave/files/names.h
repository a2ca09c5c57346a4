// Operations on paths, with the outcomes that POSIX gives them. Each is one edit, which it applies.
#pragma once

#include "enclave/files/path.h"

struct open_options {
    bool creates;
    bool wants_directory;
    bool is_exclusive;
    bool truncates;
    bool writes;
};

// Whether the path is taken as a key: see path_resolve_key. C, Rust, Go and Python libraries follow symbolic links
// unless they are told otherwise, and so get POSIX's errors.
static inline bool names_is_key(struct path path, struct open_options options) {
    return !path.follows_symlink && !options.wants_directory && !options.is_exclusive;
}

// Creating a file also makes the directories on its way, each in an edit of its own.
RESULT names_open(struct files *files, struct path path, struct open_options options, struct inode *out,
                  struct err *err);
RESULT names_find(struct files *files, struct path path, struct inode *out, struct err *err);
RESULT names_make_directory(struct files *files, struct path path, struct err *err);
RESULT names_make_symlink(struct files *files, struct path path, struct slice target, struct err *err);
RESULT names_link(struct files *files, struct path from, struct path to, struct err *err);
RESULT names_rename(struct files *files, struct path from, struct path to, struct err *err);
RESULT names_remove_file(struct files *files, struct path path, struct err *err);
RESULT names_remove_directory(struct files *files, struct path path, struct err *err);
