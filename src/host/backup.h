// Backups: a folder with one state of the store, its blobs and their checksums. docs/backup.md has the format.
// Neither function opens anything that is sealed, or needs a server.
#pragma once

#include "base/err.h"

struct backup_summary {
    uint64_t blobs;
    uint64_t missing_blobs;  // that the data folder had lost
    uint64_t bytes;
    bool has_admin_token;
    bool has_sealing_key;
};

// `to` must be new or empty, as for restoring. `with_keys` adds the operator's token and CA, never the sealing key.
RESULT backup_make(const char *data_folder, const char *to, bool with_keys, struct backup_summary *out,
                   struct err *err);
// `keys_folder`, unless NULL, is where the operator's token, CA and sealing key are taken from instead.
RESULT backup_restore(const char *from, const char *keys_folder, const char *to, struct backup_summary *out,
                      struct err *err);
