// Small JSON documents that steer the server, as json-c trees.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <json-c/json.h>

// json-c builds its tree in one step.
#define CONTROL_MAX_BYTES (32 * KIB)

static inline void control_free(struct json_object **document) {
    json_object_put(*document);
}

// ERR_MALFORMED unless the text is one JSON object. No text at all is an empty one.
RESULT control_parse(struct slice text, struct json_object **out, struct err *err);

// False if the value, which may be NULL, is not of that type.
MUST_USE bool control_text(struct json_object *value, struct slice *out);
MUST_USE bool control_u64(struct json_object *value, uint64_t *out);

// Visits an object's members: CONTROL_EACH(member, object) has member.key and member.val.
#define CONTROL_EACH(member, object)                                                                                   \
    struct json_object_iter member;                                                                                    \
    json_object_object_foreachC(object, member)
