// The folder that Gramine runs the enclave from: the image, and for each profile a manifest and its
// signature. Nothing in it depends on where it lies. All of these calls block.
#pragma once

#include "local/file.h"

#define GRAMINE_DIRECT "gramine-direct"
#define GRAMINE_SGX "gramine-sgx"
#define GRAMINE_IMAGE_FILE "cloister-enclave"
#define GRAMINE_MRENCLAVE_BYTES 32

// Finds one of Gramine's programs.
RESULT gramine_find(const char *name, struct path *out, struct err *err);
// The name of a profile's file in the folder. Without a suffix, it is the name that Gramine is started with.
struct path gramine_file(const char *profile, const char *suffix);

// Either puts the image in the folder. Copying makes the folder if it is missing.
RESULT gramine_copy_image(const char *folder, const char *image_path, struct err *err);
RESULT gramine_link_image(const char *folder, const char *image_path, struct err *err);
// Writes the manifest for the image that is there.
RESULT gramine_write_manifest(const char *folder, const char *profile, struct err *err);
// Signs that manifest. Without a key it makes one for this once: MRENCLAVE does not depend on it.
RESULT gramine_sign(const char *folder, const char *profile, const char *key_path,
                    uint8_t mrenclave[GRAMINE_MRENCLAVE_BYTES], struct err *err);
RESULT gramine_check_signed(const char *folder, const char *profile, struct err *err);
