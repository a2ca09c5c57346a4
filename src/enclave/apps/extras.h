// The settings of a release that Enclave OS's loads and annotations bring, as the fields of a record.
#pragma once

#include "base/buf.h"

#define EXTRAS_MAX_BYTES (5 * KIB)

// These names are stored.
#define EXTRA_CONFIGURE "configure"        // the function that must succeed before any other may run
#define EXTRA_DEPENDENCIES "dependencies"  // see dependencies.h
#define EXTRA_HIDES_TOOLS "hides_tools"    // any byte turns the listing of MCP tools off
#define EXTRA_PLATFORM_ID "platform_id"    // 32 hex digits: the app's id in the roles of the platform's provider
#define EXTRA_KEY_SOURCE "key_source"      // set for every app that came through wasm_load

#define KEY_SOURCE_GENERATED "generated"
#define KEY_SOURCE_GIVEN "byok:"  // and the key's hash in hex

// Zeroed memory has none.
struct extras {
    struct buf fields;
};

// Empty if it is not set. It is valid until they change.
struct slice extras_get(const struct extras *extras, const char *name);
// An empty value removes the field.
RESULT extras_set(struct extras *extras, const char *name, struct slice value, struct err *err);
// Replaces them with the `fields` of others.
RESULT extras_load(struct extras *extras, struct slice fields, struct err *err);
