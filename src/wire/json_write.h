// Writing JSON into a buf. Each call adds the comma that it needs, judged by the byte before it.
#pragma once

#include "base/buf.h"

// `bracket` is one of { [ } ].
void json_open(struct buf *out, char bracket);
void json_close(struct buf *out, char bracket);
void json_key(struct buf *out, const char *key);
// Adds the comma, if one is due, before a value that the caller writes itself.
void json_separate(struct buf *out);

// Bytes that are not UTF-8 become U+FFFD, so the output is always valid.
void json_string(struct buf *out, struct slice text);
// The inside of a string, without quotes, for text that is written in steps. Cut it with utf8_take_step.
void json_escape(struct buf *out, struct slice text);
void json_hex(struct buf *out, struct slice bytes);
void json_u64(struct buf *out, uint64_t value);
void json_boolean(struct buf *out, bool value);
void json_null(struct buf *out);

// A key and its value.
void json_member_text(struct buf *out, const char *key, const char *text);
void json_member_u64(struct buf *out, const char *key, uint64_t value);
void json_member_bool(struct buf *out, const char *key, bool value);
