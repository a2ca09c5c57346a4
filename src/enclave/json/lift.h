// Writes what a guest returned as JSON, straight from its memory. docs/values.md has the mapping.
#pragma once

#include "enclave/component/value.h"

// Appends {"status":"ok","returns":[...]} to `out`, in steps. `returned` is from a function that json_can_call, and has
// no type if that returns nothing. ERR_LIMIT at the buffer's limit, and ERR_TRAP for a value that is not valid.
// After a failure `out` holds part of a reply.
RESULT json_lift_reply(struct value returned, struct buf *out, struct err *err);
// The same, but only the value, or {} for none.
RESULT json_lift_bare(struct value returned, struct buf *out, struct err *err);
