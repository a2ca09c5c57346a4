// What runs the enclave, as the operator chose it.
#pragma once

#include "base/err.h"
#include "local/file.h"

#include <dirent.h>

enum platform_kind {
    PLATFORM_SIM,
    PLATFORM_GRAMINE_DIRECT,
    PLATFORM_SGX
};

struct platform {
    enum platform_kind kind;
    const char *profile;      // SGX_PROFILE_1 or SGX_PROFILE_2, or on `sim` perhaps NULL
    const char *image_path;   // NULL for cloister-enclave beside our own executable
    const char *signed_path;  // a folder that `cloister sign` made, or NULL
};

// How to start an instance.
struct enclave_command {
    struct path program;
    struct path image;
    const char *profile;
    // Under Gramine, the folder to run in and the name of the manifest there. Otherwise empty.
    struct path folder;
    struct path application;
    DIR *scratch;  // that folder, if it is ours to remove
};

RESULT platform_kind_parse(const char *name, enum platform_kind *out, struct err *err);
// Logs that the platform protects nothing, unless it is SGX.
void platform_warn(const struct platform *platform);
bool platform_is_first_generation(const struct platform *platform);

// Settles the budget that the option `name` gave, where zero asks for `usual_bytes` or the most that the profile holds.
RESULT platform_fit_memory(const struct platform *platform, const char *name, uint64_t usual_bytes, uint64_t *bytes,
                           struct err *err);

RESULT platform_find_image(const struct platform *platform, struct path *out, struct err *err);
// Under Gramine, unless it is given a signed folder, this makes a temporary one, which takes a second or two.
// Free `out` whether this fails or not.
RESULT platform_prepare(const struct platform *platform, struct enclave_command *out, struct err *err);
void enclave_command_free(struct enclave_command *command);
