// Short lists of strings, such as roles: each behind its length, as buf_put_prefixed writes it.
#pragma once

#include "enclave/json/lookup.h"

// These two count their work with task_spend.
bool words_contain(struct slice words, struct slice word);
bool words_overlap(struct slice a, struct slice b);

void words_add_string(struct buf *words, struct json_string string);
// Appends those of a member that is an array of strings, or absent. It takes steps.
RESULT words_read_member(struct lookup object, const char *key, struct buf *out, struct err *err);
// Writes an array of strings.
void words_put_json(struct slice words, struct buf *out);
