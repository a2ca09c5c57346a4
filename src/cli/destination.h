// Which server a command is for, and what that server must prove: from a data folder, a profile and the options.
#pragma once

#include "cli/args.h"
#include "client/client.h"
#include "client/profile.h"

// Start from zeroed memory.
struct destination {
    struct profile profile;  // with the options laid over it
    bool is_saved;           // there was a login for it
    char saved_mrenclave[PINS_HEX_BYTES];
    const char *folder;  // the data folder in use, or NULL
};

void destination_free(struct destination *destination);

// `url` is that of `login`, and otherwise NULL. `app` is the app whose own leaf the command wants, or NULL.
RESULT destination_find(const struct args *args, const char *url, const char *app, struct destination *out,
                        struct err *err);

// As client_inspect and client_open, with advice in their errors.
RESULT destination_inspect(const struct destination *destination, const char *app, struct attestation *out,
                           struct err *err);
RESULT destination_open(const struct destination *destination, const char *app, const char *token, struct client **out,
                        struct err *err);
// Fails unless the destination is local or has a pinned MRENCLAVE.
RESULT destination_require_pin(const struct destination *destination, struct err *err);

// Makes what was seen the requirement, and saves that.
RESULT destination_save(struct destination *destination, const struct attestation *seen, struct path *file,
                        struct err *err);
