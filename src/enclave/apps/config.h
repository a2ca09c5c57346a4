// An app's plain settings: the names and values that its owner gives with a deploy, as the fields of a record.
#pragma once

#include "base/buf.h"

#define CONFIG_ENTRIES_MAX 64
#define CONFIG_NAME_MAX_BYTES 128
// Of all names and values together.
#define CONFIG_TEXT_MAX_BYTES (4 * KIB)

// Adds one `KEY=VALUE` to `config`, which starts zeroed.
RESULT config_add(struct buf *config, struct slice assignment, struct err *err);
// Adds the fields of a stored record, and checks them likewise.
RESULT config_add_all(struct buf *config, struct slice fields, struct err *err);
// Writes them as an object.
void config_put_json(struct slice config, struct buf *out);
