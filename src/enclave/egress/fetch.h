// A whole transfer at once: the request's body is at hand, and the response is gathered.
#pragma once

#include "base/list.h"
#include "enclave/egress/transfer.h"

#define FETCH_BODY_MAX_BYTES (16 * MIB)

// Start from zeroed memory.
struct fetched {
    unsigned status;
    struct buf headers;  // in UTF-8; read them with http_headers_take
    size_t body_len;
    size_t body_max;  // if it is to be less than FETCH_BODY_MAX_BYTES
    // The body, in runs of the arena that are taken as bytes arrive, so that a declared length reserves nothing.
    struct list pieces;
};

// Wipes the body in steps, so other tasks may run.
void fetched_free(struct fetched *response);
// Moves the body to `out`, which has room for `body_len` bytes. It takes steps.
RESULT fetched_move_body(struct fetched *response, uint8_t *out, struct err *err);

// Opens `transfer`, and closes it again: afterwards it serves only for transfer_note_outcome. A request that met a dead
// connection is repeated once if that is safe. The current task's account pays for the response.
RESULT fetch(struct transfer *transfer, struct egress *egress, const struct outgoing *request, struct slice body,
             struct fetched *response, struct err *err);
// The same for the runtime's own questions, whose answers it parses: the body goes to `answer`, whose limit applies.
RESULT fetch_small(struct egress *egress, const struct outgoing *request, struct slice body, struct fetched *response,
                   struct buf *answer, struct err *err);
