// What an app's guest has asked its leaf to say. These belong to the code that set them: otherwise an owner could set
// one with any code, and then show it beside the hash of code that its clients trust.
#pragma once

#include "enclave/store/app_data.h"

#define EXTENSIONS_MAX 16
#define EXTENSION_MAX_BYTES (4 * KIB)
// All their values, so that a leaf stays within what TLS clients accept.
#define EXTENSIONS_TOTAL_MAX_BYTES (15 * KIB)

// A list is in ascending order of suffix. Each `out` starts zeroed, and the caller frees it.
MUST_USE bool extensions_take(struct slice *list, uint32_t *suffix, struct slice *value);
// Adds or replaces one.
RESULT extensions_with(struct slice list, uint32_t suffix, struct slice value, struct buf *out, struct err *err);

// The list that this code has stored, if any. It may wait.
RESULT extensions_read(const struct app_data *data, const struct digest *code_hash, struct buf *out, struct err *err);
RESULT extensions_put(const struct app_data *data, const struct digest *code_hash, struct slice list,
                      struct store_batch *batch, struct err *err);
void extensions_delete(const struct app_data *data, struct store_batch *batch);
