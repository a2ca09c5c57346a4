// A whole exchange at once: the request's body is at hand, and the response is gathered.
#pragma once

#include "base/list.h"
#include "enclave/egress/exchange.h"

#define FETCH_BODY_MAX_BYTES (16 * MIB)

// Start from zeroed memory.
struct response {
    unsigned status;
    struct buf headers;  // in UTF-8; read them with http_headers_take
    size_t body_len;
    // The body, in runs of the arena that are taken as bytes arrive, so that a declared length reserves nothing.
    struct list pieces;
};

void response_free(struct response *response);
// Moves the body to `out`, which has room for `body_len` bytes. It takes steps.
RESULT response_move_body(struct response *response, uint8_t *out, struct err *err);

// Opens `exchange`, and closes it again: afterwards it serves only for exchange_note_outcome. A request that met a dead
// connection is repeated once if that is safe. The current task's account pays for the response.
RESULT fetch(struct exchange *exchange, struct egress *egress, const struct request *request, struct slice body,
             struct response *response, struct err *err);
