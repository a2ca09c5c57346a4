// A streamed reply, such as a document, the results of a search, or metrics. The head goes out with the first
// bytes, so a failure before them is an ordinary error reply.
#pragma once

#include "enclave/api/request.h"

#define FRAMES_TYPE "application/vnd.cloister.frames"

enum outflow_form {
    OUTFLOW_BYTES,
    OUTFLOW_FRAMES,
    OUTFLOW_NDJSON,
    OUTFLOW_JSON,
    OUTFLOW_PROMETHEUS,
};

enum frame_kind {
    FRAME_BYTES = 'B',
    FRAME_COUNT = 'C',
    FRAME_DOCUMENT = 'D',
    FRAME_ERROR = 'E',
    FRAME_LINE = 'L',
    FRAME_OPTIONS = 'O',
    FRAME_PART = 'P',
    FRAME_PATTERN = 'P',
    FRAME_SUCCESS = 'S',
};

// Write whole records to `pending`, and call outflow_step after each.
struct outflow {
    struct api_request *request;
    enum outflow_form form;
    struct buf pending;
    uint64_t sent_at_ns;
};

struct outflow outflow_new(struct api_request *request, enum outflow_form form);
// Takes the value of `format` in a query.
RESULT outflow_parse_form(struct slice value, enum outflow_form *form, struct err *err);

// The frame's `len` bytes must follow.
void outflow_put_frame_head(struct outflow *outflow, enum frame_kind kind, size_t len);
// Sends what is pending if there is enough of it, or nothing has been sent for a moment. It takes a step, and waits
// for the client as exchange_stream_write does.
RESULT outflow_step(struct outflow *outflow, uint64_t cost_ns, struct err *err);
// Sends the head, and all that is pending.
RESULT outflow_flush(struct outflow *outflow, struct err *err);
// Ends the reply with this outcome, which it returns, and frees `pending`. `summary` is the JSON for a success.
RESULT outflow_finish(struct outflow *outflow, result outcome, struct slice summary, struct err *err);
