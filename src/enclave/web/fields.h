// wasi:http's `fields`: a list of headers, which the guest can change unless it belongs to a message.
#pragma once

#include "enclave/component/imports.h"
#include "enclave/memory/ledger.h"

struct http_head;

// Start from fields_empty().
struct fields {
    struct buf lines;  // as http_headers_take reads them
    size_t count;
    bool is_immutable;
    struct charge charge;
};

struct fields fields_empty(void);
void fields_free(struct fields *fields);

// Adds a header that came over the network, in lower case, unless it is about the connection and not the message.
void fields_add_received(struct fields *fields, struct slice name, struct slice value);
// Adds each header of `head` in that way, but for those that its Connection names. `hidden` is NULL, or further names
// to leave out, up to a NULL.
void fields_add_head(struct fields *fields, const struct http_head *head, const char *const *hidden);
// Call it after those. The current task's account pays.
RESULT fields_finish(struct fields *fields, struct err *err);

// Gives the guest an own<fields> that it cannot change.
RESULT fields_place_copy(struct place place, const struct fields *fields, struct err *err);
// Moves an own<fields> out of the guest.
RESULT fields_take(struct value handle, struct fields *out, struct err *err);

// What Content-Length says. ERR_MALFORMED unless it is absent or one number.
RESULT fields_length(const struct fields *fields, bool *has_length, uint64_t *length, struct err *err);
