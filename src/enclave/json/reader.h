// A strict reader of JSON (RFC 8259) that lies whole in memory. It builds no tree and allocates nothing: the caller
// asks for one value after another. It works in steps, so every function also fails as task_step does. Broken syntax is
// ERR_MALFORMED, and the message gives the byte offset.
#pragma once

#include "base/err.h"
#include "base/utf8.h"

#define JSON_DEPTH_MAX 64
#define JSON_NUMBER_MAX_BYTES 512

// Checks that `document` is one JSON value, in valid UTF-8 and with no unpaired surrogate. The message starts with
// "the body is not valid JSON". Here and in json_reader_new, a byte order mark is skipped and no text at all means {}.
RESULT json_check(struct slice document, struct err *err);

enum json_kind {
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

// Such as "a number".
const char *json_kind_name(enum json_kind kind);

// A position in a document, which it borrows. A copy reads ahead without moving the original. The fields are private.
struct json_reader {
    struct slice document;
    size_t offset;
    unsigned depth;
    bool is_first;  // an array or object has just been opened, so no comma is due
};

// A checked string, still in the document.
struct json_string {
    struct slice raw;  // between the quotes
    size_t len;        // as UTF-8, once the escapes are undone
};

RESULT json_reader_new(struct slice document, struct json_reader *reader, struct err *err);

// Tells what the next value is. Call it before each of the json_take functions, and before json_enter.
RESULT json_peek(struct json_reader *reader, enum json_kind *kind, struct err *err);
// For null and booleans. Null is false.
RESULT json_take_literal(struct json_reader *reader, bool *value, struct err *err);
// Gives the number as it is written.
RESULT json_take_number(struct json_reader *reader, struct slice *text, struct err *err);
RESULT json_take_string(struct json_reader *reader, struct json_string *string, struct err *err);
// Checks and passes over the next value, whatever it is.
RESULT json_skip(struct json_reader *reader, struct err *err);

// Enters an array or an object. Then call json_next_element or json_next_member, and read one value each time that it
// finds one.
RESULT json_enter(struct json_reader *reader, struct err *err);
RESULT json_next_element(struct json_reader *reader, bool *found, struct err *err);
RESULT json_next_member(struct json_reader *reader, struct json_string *key, bool *found, struct err *err);
// Reads ahead through the array that was just entered.
RESULT json_count_elements(struct json_reader reader, size_t *count, struct err *err);

// Without escapes, `raw` is the text itself.
static inline bool json_string_is_plain(struct json_string string) {
    return string.raw.len == string.len;
}

// Moves whole characters from the front of `string` to `out`, with their escapes undone, and returns them. `size` must
// be at least UTF8_MAX_BYTES, or enough for all that is left. It takes no steps.
struct slice json_string_take(struct json_string *string, uint8_t *out, size_t size);
// It takes no steps, and its time grows with `text` alone.
bool json_string_equals(struct json_string string, struct slice text);
