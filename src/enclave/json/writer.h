// Writes JSON that may be large, in steps. Short parts go straight to `out` through wire/json_write.h: each step leaves
// room for them, so that the buffer only ever grows here, where growing is sliced too.
#pragma once

#include "base/buf.h"

// How much may be written between two steps.
#define JSON_WRITER_ROOM_BYTES 256

struct json_writer {
    struct buf *out;
    const char *what;  // as for buf_finish
};

// These fail as buf_finish and task_step do, and each ends with a step.
RESULT json_writer_step(const struct json_writer *writer, uint64_t cost_ns, struct err *err);
// `text` must not move while other tasks run.
RESULT json_writer_string(const struct json_writer *writer, struct slice text, struct err *err);
RESULT json_writer_key(const struct json_writer *writer, struct slice key, struct err *err);
// An array of numbers.
RESULT json_writer_bytes(const struct json_writer *writer, struct slice bytes, struct err *err);
