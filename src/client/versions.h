// The last version of a tenant's state that this machine has seen on a server. An enclave cannot tell that its host has
// put back an earlier data folder, but a client that remembers can.
#pragma once

#include "local/file.h"

// Zeroed memory remembers nothing.
struct versions {
    struct path file;  // under $XDG_STATE_HOME/cloister, named by a hash of the server and the token
    uint64_t last;     // 0 if none has been seen
};

// Read it before asking the server: then a reply can never be older than it, whatever other clients do meanwhile.
RESULT versions_open(const char *server, const char *token, struct versions *out, struct err *err);
RESULT versions_note(struct versions *versions, uint64_t version, struct err *err);
