#pragma once

#include "enclave/component/imports.h"

#include <json-c/json.h>

// Values in the form that `wasm-tools json-from-wast` gives them: {"type": "u8", "value": "1"}.
RESULT wast_write_value(json_object *typed, struct place place, struct err *err);
// `out` is set even on failure, and is the caller's to free.
RESULT wast_read_value(struct value value, json_object **out, struct err *err);

// What the scripts may import.
extern const struct host_imports wast_imports;
// How many of the host's objects have not been dropped.
extern unsigned wast_live_objects;

static inline json_object *wast_get(json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

static inline struct slice wast_text(json_object *string) {
    return slice_new(json_object_get_string(string), (size_t)json_object_get_string_len(string));
}
