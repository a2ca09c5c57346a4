// One display of `cloister top`, from two replies of /v1/activity. No I/O.
#pragma once

#include "base/buf.h"
#include "client/document.h"

// Adds to the server, each tenant and each app of `now` its rates since `before`. docs/monitoring.md names them.
void top_frame_add_rates(struct json_object *now, struct json_object *before);
// Sorts the frame's lists, the busiest first, and writes it as at most `rows` lines.
RESULT top_frame_put(struct buf *out, struct json_object *frame, size_t rows, struct err *err);
