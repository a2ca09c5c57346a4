// A component's annotations: the object of strings in its `package-docs` section. docs/access.md lists the keys.
#pragma once

#include "base/buf.h"

#define ANNOTATIONS_MAX_BYTES (256 * KIB)

// For the compiling instance, once `wasm` has been validated. Appends them as the fields of a record.
RESULT annotations_extract(struct slice wasm, struct buf *out, struct err *err);
