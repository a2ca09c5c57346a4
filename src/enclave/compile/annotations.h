// A component's annotations: the object of strings in its `package-docs` section. docs/access.md lists the keys.
#pragma once

#include "enclave/json/lookup.h"

#define ANNOTATIONS_MAX_BYTES (256 * KIB)

// For the compiling instance, once `wasm` has been validated. Appends them as the fields of a record.
RESULT annotations_extract(struct slice wasm, struct buf *out, struct err *err);
// The same from an object of strings, which may be absent. It takes steps.
RESULT annotations_from_json(struct lookup object, struct buf *out, struct err *err);
