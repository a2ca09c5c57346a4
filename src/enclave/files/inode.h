// Inodes: all that is kept about a file, a directory or a symbolic link, but for its names and contents.
#pragma once

#include "enclave/files/files.h"

#define INODE_ROOT 1
#define FILE_MAX_BYTES (1024 * GIB)

// These are stored, and numbered as `descriptor-type` of wasi:filesystem is.
enum file_type {
    FILE_DIRECTORY = 3,
    FILE_SYMLINK = 5,
    FILE_REGULAR = 6,
};

static inline bool file_type_is_known(uint64_t type) {
    return type == FILE_DIRECTORY || type == FILE_SYMLINK || type == FILE_REGULAR;
}

struct inode {
    uint64_t id;
    enum file_type type;
    uint64_t links;
    uint64_t size;
    uint64_t content;  // the id under which its blocks are
    uint64_t parent;   // of a directory
    uint64_t accessed_ns;
    uint64_t modified_ns;
    uint64_t changed_ns;
    bool has_stale_blocks;  // beyond `size`, since it was cut and they are not all deleted yet
};

// Ids are random, since the host can roll a stored counter back.
uint64_t inode_new_id(void);
// In whole milliseconds, like every time that a guest sees.
uint64_t inode_now_ns(void);
// With one link. Nothing is staged yet.
struct inode inode_new(enum file_type type);

RESULT inode_get(struct files *files, uint64_t id, struct inode *out, struct err *err);
// These two only stage. inode_put sets `changed_ns`.
RESULT inode_put(struct files *files, struct inode *inode, struct err *err);
RESULT inode_delete(struct files *files, uint64_t id, struct err *err);
