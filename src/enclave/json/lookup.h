// Finds values in JSON that has passed json_check, without building a tree. It takes steps, as reader.h does.
#pragma once

#include "base/buf.h"
#include "enclave/json/reader.h"

// A value, still in its document. Zeroed memory is an absent one, which reads as null.
struct lookup {
    enum json_kind kind;
    struct json_reader at;
};

RESULT lookup_root(struct slice document, struct lookup *out, struct err *err);
// json_check first, and ERR_MALFORMED unless the document is an object. `what` is for the error.
RESULT lookup_checked_object(struct slice document, const char *what, struct lookup *out, struct err *err);

// Absent if `object` is none or lacks the key. A key that is there twice is ERR_MALFORMED, since another reader of the
// same text might believe the other value.
RESULT lookup_member(struct lookup object, struct slice key, struct lookup *out, struct err *err);
// The same, and ERR_MALFORMED unless it is absent, null or of that kind.
RESULT lookup_optional(struct lookup object, const char *key, enum json_kind kind, struct lookup *out, struct err *err);
// These two give an empty string for anything but a string.
RESULT lookup_string(struct lookup value, struct json_string *out, struct err *err);
RESULT lookup_member_string(struct lookup object, const char *key, struct json_string *out, struct err *err);

// Appends the string with its escapes undone. It takes no steps, so `out` needs a small limit.
void lookup_put_string(struct buf *out, struct json_string string);
// The same in steps, and behind its length. `what` is as for buf_finish.
RESULT lookup_append_prefixed(struct buf *out, struct json_string string, const char *what, struct err *err);
// The value as it is written. It must not be absent.
RESULT lookup_text(struct lookup value, struct slice *out, struct err *err);

// The elements of an array or the members of an object. Anything else has none.
struct lookup_walk {
    bool has_item;
    struct json_string key;  // in an object
    struct lookup item;
    struct lookup container;
};
// Both move to an item, if there is one.
RESULT lookup_first(struct lookup container, struct lookup_walk *walk, struct err *err);
RESULT lookup_next(struct lookup_walk *walk, struct err *err);
// Zero for anything but an array.
RESULT lookup_count(struct lookup array, size_t *count, struct err *err);
