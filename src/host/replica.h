// A folder that is being filled with a copy of a server's state. Unless it is finished, it is left as it was found.
#pragma once

#include "local/file.h"

#include <openssl/sha.h>

struct checksum {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
};

// DEFER(replica_end) struct replica replica = {.fd = -1}.
struct replica {
    const char *path;
    int fd;  // locked, as a server would lock it
    bool was_made;
    bool is_finished;
    uint64_t bytes;
};

// Makes the folder, with an empty one for blobs. ERR_CONFLICT if it exists and holds anything. `path` must last.
RESULT replica_begin(struct replica *replica, const char *path, struct err *err);
// Copies all of `from_fd` to a new file, for its owner alone. `name` is relative to the folder.
RESULT replica_add(struct replica *replica, const char *name, int from_fd, struct checksum *out, struct err *err);
// Counts and hashes a file that was put there by other means.
RESULT replica_adopt(struct replica *replica, const char *name, struct checksum *out, struct err *err);
// Makes all of it durable, and only then renames `draft` to `name`, without which the folder cannot be used.
RESULT replica_finish(struct replica *replica, const char *draft, const char *name, struct err *err);
void replica_end(struct replica *replica);
