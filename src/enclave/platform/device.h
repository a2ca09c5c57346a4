// Gramine's attestation folder, whose files are functions of its library OS. None of these calls waits.
#pragma once

#include "base/err.h"
#include "base/slice.h"

// Fails unless it is certain.
RESULT device_has(const char *folder, const char *name, bool *out, struct err *err);
// The file must hold exactly `len` bytes.
RESULT device_read(const char *folder, const char *name, uint8_t *out, size_t len, struct err *err);
RESULT device_write(const char *folder, const char *name, struct slice bytes, struct err *err);
