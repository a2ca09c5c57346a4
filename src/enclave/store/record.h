// The form of stored values that have parts: named fields, each behind its length. A later version can add a field and
// still read what an earlier one wrote.
#pragma once

#include "base/buf.h"

void record_put(struct buf *out, const char *name, struct slice value);
void record_put_u64(struct buf *out, const char *name, uint64_t value);

MUST_USE bool record_take(struct slice *record, struct slice *name, struct slice *value);
// False, with `value` empty, if there is no such field.
bool record_find(struct slice record, const char *name, struct slice *value);
// False unless the field has exactly `size` bytes.
MUST_USE bool record_copy(struct slice record, const char *name, void *out, size_t size);
// 0 if there is no such field.
uint64_t record_u64(struct slice record, const char *name);
