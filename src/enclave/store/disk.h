// The host's page store, as the enclave asks for it. Whatever comes back is hostile until it has been opened.
#pragma once

#include "base/buf.h"
#include "enclave/store/blob.h"

// Gives a page's bytes, replacing the contents of `out`. ERR_NOT_FOUND if the host has no page in that whole space,
// and ERR_HOST if it lacks just this one. It waits.
RESULT disk_read(uint64_t space, uint64_t page, struct buf *out, struct err *err);

// Changes that the host applies all together or not at all. Only one set for a space may be under way at a time.
// DEFER(disk_changes_free) struct disk_changes changes = disk_changes_new(space).
struct disk_changes {
    uint64_t space;
    struct buf unsent;
    bool has_sent_some;
};

struct disk_changes disk_changes_new(uint64_t space);
void disk_changes_free(struct disk_changes *changes);

// These may wait, since changes go to the host as they pile up.
//
// Gives room for `len` bytes of a page, which the caller fills before its next call here.
RESULT disk_put_page(struct disk_changes *changes, uint64_t page, size_t len, uint8_t **room, struct err *err);
RESULT disk_drop_page(struct disk_changes *changes, uint64_t page, struct err *err);
// The host deletes, when it starts, any blob that no space keeps.
RESULT disk_keep_blob(struct disk_changes *changes, const struct blob_name *name, bool is_kept, struct err *err);
// Drops another space, with its pages and blobs.
RESULT disk_drop_space(struct disk_changes *changes, uint64_t space, struct err *err);
// Returns once the host says that all of them are durable.
RESULT disk_commit(struct disk_changes *changes, struct err *err);
