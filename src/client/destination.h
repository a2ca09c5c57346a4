// Which server a client is for, and what that server must prove: from a data folder, a profile and the options.
#pragma once

#include "client/client.h"
#include "client/profile.h"

// Start from zeroed memory.
struct destination {
    struct profile profile;  // with the options laid over it
    bool is_saved;           // there was a login for it
    char saved_mrenclave[PINS_HEX_BYTES];
    const char *folder;           // the data folder in use, or NULL
    const struct cancel *cancel;  // for its connections, or NULL
};

void destination_free(struct destination *destination);

// The last value of that name, or NULL. A row of zeros ends `options`.
const char *destination_option(const struct cloister_option *options, const char *name);
// `named`, or if that is NULL the data folder that the environment or the default names.
const char *destination_folder(const char *named);

// `url` overrides the option, and may be NULL. `out->folder` may borrow an option's value.
RESULT destination_resolve(const struct cloister_option *options, const char *url, struct destination *out,
                           struct err *err);
// Requires the code that the login has pinned for this app, if any. NULL requires none.
void destination_pin_app(struct destination *destination, const char *app);
// The file that was named, or else the data folder's admin token.
RESULT destination_token_file(const struct destination *destination, struct path *out, struct err *err);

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
