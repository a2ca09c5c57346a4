// Sealed blobs, a file each. The thread pool moves their bytes straight between the files and an enclave's slots.
#pragma once

#include "host/instance.h"

// Takes on a BLOB_ request, and answers it with a DONE. False for a message of any other kind.
// `folder_fd` must stay open until the instance has ended.
bool blobs_serve(int folder_fd, struct instance *instance, const struct abi_message *message, struct slice payload);

// Removes every blob, and no other file. Blocks.
RESULT blobs_clear(int folder_fd, struct err *err);
