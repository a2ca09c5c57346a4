// An outbound request, all but its body: checked as it is put together, so that nothing in it can end a line early or
// disagree with us about where the body ends.
#pragma once

#include "wire/url.h"

#define OUTGOING_ROOTS_MAX 64

struct peer_policy;

// Whom a request trusts. Zeroed memory trusts the operator's roots.
struct trust {
    bool has_own_roots;
    const struct slice *roots;  // in DER, borrowed; at most OUTGOING_ROOTS_MAX
    size_t root_count;
    const struct peer_policy *policy;  // what the server must prove instead of its name, or NULL; borrowed
};

// Start from zeroed memory. Callers set `trust`, and leave the rest to these functions.
struct outgoing {
    struct trust trust;
    struct authority authority;
    struct buf head;
    size_t header_count;
    uint64_t body_len;
    bool has_body;
    bool is_length_stated;  // by a header, so that it cannot change
    bool is_chunked;
    bool expects_no_body;  // its method gives a body no meaning
    bool is_head;
    bool is_repeatable;  // its method is idempotent (RFC 9110, 9.2.2)
    bool is_last;        // the connection is not to be used again
};

void outgoing_free(struct outgoing *request);

// `method` is in upper case. Everything is copied. `body_len` is NULL if there is no body.
RESULT outgoing_begin(struct outgoing *request, const char *method, struct slice url, const uint64_t *body_len,
                      struct err *err);
// Host and Content-Length are accepted only with the values that we write anyway.
RESULT outgoing_add_header(struct outgoing *request, struct slice name, struct slice value, struct err *err);
// For a body that was not known at the start. The last call counts.
void outgoing_set_length(struct outgoing *request, uint64_t body_len);
void outgoing_set_chunked(struct outgoing *request);
RESULT outgoing_end(struct outgoing *request, struct err *err);
