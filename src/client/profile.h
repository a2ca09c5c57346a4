// Saved logins: a JSON file for each server under $XDG_CONFIG_HOME/cloister, and the URL of the latest in `current`.
#pragma once

#include "client/attestation.h"
#include "client/document.h"
#include "local/data_files.h"

#define PROFILE_MAX_BYTES MIB

// Start from zeroed memory.
struct profile {
    char url[DATA_URL_MAX_BYTES];
    struct trust trust;        // without `pins.code_hash`, `ca`, `is_local` and `root`, which are not saved
    struct path token_file;    // empty if none
    struct json_object *apps;  // code hashes by app name, or NULL
};

void profile_free(struct profile *profile);

// Reads the profile for `url`, or the latest login's if that is NULL. `*is_found` is false if there is none.
RESULT profile_load(const char *url, struct profile *out, bool *is_found, struct err *err);
// Relative paths are saved as absolute ones. `file` tells where it went.
RESULT profile_save(const struct profile *profile, struct path *file, struct err *err);
RESULT profile_make_current(const struct profile *profile, struct err *err);

RESULT profile_pin_app(struct profile *profile, const char *app, const char *code_hash, struct err *err);
