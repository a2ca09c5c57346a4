// Keeps blobs for a backup, which runs in another process and needs every blob that the store had when it began.
// While it holds a lock on the blobs' folder, deleting a blob only moves it into a folder inside that one.
// All of these block, and any thread may call them.
#pragma once

#include "base/err.h"

// Deletes a blob, or sets it aside. True if there is none; false leaves the reason in errno.
bool blob_hold_remove(int folder_fd, const char *name);
// Whether no backup is running. If so, it also deletes what one that was killed has left.
bool blob_hold_is_free(int folder_fd);

// DEFER(blob_hold_end) struct blob_hold hold = {-1}.
struct blob_hold {
    int folder_fd;
};
// Waits until any other backup has ended.
RESULT blob_hold_begin(struct blob_hold *hold, const char *folder, struct err *err);
// Opens a blob that existed at any time since the beginning. -1 leaves the reason in errno.
int blob_hold_open(const struct blob_hold *hold, const char *name);
void blob_hold_end(struct blob_hold *hold);
