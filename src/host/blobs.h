// Sealed blobs, a file each. The thread pool moves their bytes straight between the files and an enclave's slots.
#pragma once

#include "host/instance.h"

// A blob's file name, with its NUL.
#define BLOBS_NAME_BYTES (2 * ABI_BLOB_NAME_BYTES + 1)

void blobs_spell(const uint8_t name[ABI_BLOB_NAME_BYTES], char text[BLOBS_NAME_BYTES]);

// Takes on a BLOB_ request, and answers it with a DONE. False for a message of any other kind.
// `folder_fd` must stay open until the instance has ended.
bool blobs_serve(int folder_fd, struct instance *instance, const struct abi_message *message, struct slice payload);

// Whether the disk is down to the room that is kept for deleting. SQLite must be able to write its log, and to move
// that into the database, before it can free anything.
bool blobs_disk_is_low(int folder_fd);

// These two block, and touch no file that is not a blob.
//
// Removes each blob that `judge` does not keep, and stops at its first failure.
typedef result (*blobs_judge)(void *context, struct slice name, bool *is_kept, struct err *err);
RESULT blobs_sweep(int folder_fd, blobs_judge judge, void *context, struct err *err);
// `names` are back to back. A blob that cannot be removed is left for the next sweep.
void blobs_delete_all(int folder_fd, struct slice names);
