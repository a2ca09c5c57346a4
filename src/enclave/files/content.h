// The bytes of a file, in blocks that are entries of the store. Whatever a block lacks, or a missing one, reads as
// zeros, so a hole costs nothing.
#pragma once

#include "enclave/files/inode.h"

#define FILE_BLOCK_BYTES (16 * KIB)

// How many of `most` bytes the file has from `offset` on.
static inline size_t content_available(const struct inode *inode, uint64_t offset, uint64_t most) {
    return min_u64(most, inode->size - min_u64(offset, inode->size));
}

// Fills `len` bytes, which must be available.
RESULT content_read(struct files *files, const struct inode *inode, uint64_t offset, uint8_t *out, size_t len,
                    struct err *err);

// These two apply their own edits. After a failure, `inode` is of no more use.
//
// Writes a block at a time, and takes from `bytes` what it has written, also if it fails.
RESULT content_write(struct files *files, struct inode *inode, uint64_t offset, struct slice *bytes, struct err *err);
RESULT content_resize(struct files *files, struct inode *inode, uint64_t size, struct err *err);

// These two only stage, and leave putting `inode` to the caller.
//
// Gives a new inode up to a block of bytes.
RESULT content_fill(struct files *files, struct inode *inode, struct slice bytes, struct err *err);
// Empties the file. The room of a large one comes free in the background.
RESULT content_discard(struct files *files, struct inode *inode, struct err *err);
