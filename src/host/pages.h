// Serves the enclave's requests for sealed pages. Reads and writes have a thread each, so a read never waits for a
// sync, and all the changes that gather during one sync share the next.
#pragma once

#include "host/instance.h"

struct pages;

// Opens the database, and deletes the blobs that it does not keep.
RESULT pages_new(uv_loop_t *loop, const char *database_path, int blobs_fd, struct pages **out, struct err *err);
// No request may be under way: each holds its instance.
void pages_free(struct pages *pages);

// False if the message is not one for the store.
bool pages_serve(struct pages *pages, struct instance *instance, const struct abi_message *message,
                 struct slice payload);
