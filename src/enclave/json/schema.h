// Describes an app's functions and their types, for clients. docs/values.md has the format.
#pragma once

#include "enclave/json/description.h"

// Appends {"status":"schema","schema":{...}} to `out`, in steps, so `component` must stay loaded while others run.
// It lists the functions that json_can_call. ERR_LIMIT at the buffer's limit, which is what bounds the work: written
// out, a type can be far larger than the component.
RESULT json_schema_reply(const struct component *component, const struct description *about, struct buf *out,
                         struct err *err);
