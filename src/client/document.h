// Reading a reply through json-c. A member that is missing, or of another type, reads as empty or zero, and so does
// any member of NULL: a newer or a faulty server cannot make us crash.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <json-c/json.h>

DEFINE_FREEP(struct json_object, json_object_put)

// The text must be one JSON object.
RESULT document_parse(struct slice text, struct json_object **out, struct err *err);

// What these return belongs to the document.
struct json_object *document_member(struct json_object *object, const char *key);
const char *document_text(struct json_object *object, const char *key);
uint64_t document_number(struct json_object *object, const char *key);
bool document_flag(struct json_object *object, const char *key);

size_t document_count(struct json_object *array);
struct json_object *document_item(struct json_object *array, size_t index);
const char *document_item_text(struct json_object *array, size_t index);
