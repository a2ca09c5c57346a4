// The entries of directories. Each is a key of the store, so a directory may be of any size.
#pragma once

#include "enclave/files/inode.h"

#define FILE_NAME_MAX_BYTES 255

struct file_name {
    uint8_t len;
    uint8_t bytes[FILE_NAME_MAX_BYTES];
};

// `text` must fit.
struct file_name file_name_new(struct slice text);

static inline struct slice file_name_slice(const struct file_name *name) {
    return slice_new(name->bytes, name->len);
}

// A name in a directory, and what has that name, if anything does.
struct directory_slot {
    struct inode directory;
    struct file_name name;
    bool is_taken;
    struct inode inode;
};

// Fills in the rest of a slot that has its directory and name.
RESULT directory_look_up(struct files *files, struct directory_slot *slot, struct err *err);

// Zeroed memory stands before a directory's first entry.
struct directory_position {
    struct file_name name;
    enum file_type type;
};

// Moves to the next name in the order of bytes, as the directory is by now.
RESULT directory_next(struct files *files, uint64_t id, struct directory_position *position, bool *has_entry,
                      struct err *err);

// These two stage the entry, and the directory's new time. They do not count links.
RESULT directory_set(struct files *files, struct directory_slot *slot, const struct inode *inode, struct err *err);
RESULT directory_clear(struct files *files, struct directory_slot *slot, struct err *err);

// Gives a free slot a new inode, and applies that.
RESULT directory_create(struct files *files, struct directory_slot *slot, struct inode inode, struct err *err);
