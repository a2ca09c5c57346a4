// A client that is itself an enclave's app: what it has proved, and which callers an app accepts.
#pragma once

#include "attest/ratls.h"

#define CALLER_LIST_MAX 16

// Zeroed memory has proved nothing.
struct attested_caller {
    const X509 *leaf;  // the connection's, once a quote has vouched for its key; otherwise NULL
    uint8_t mrenclave[QUOTE_MRENCLAVE_BYTES];
    bool is_simulated;
    // What its quote must be bound to. It serves one attempt.
    bool has_context;
    uint8_t context[RATLS_CONTEXT_BYTES];
};

// Zeroed memory is an empty list.
struct caller_list {
    struct buf entries;  // each `MRENCLAVE` or `MRENCLAVE:CODE_HASH` in lower case, and ended by LF
    size_t count;
};

void caller_list_free(struct caller_list *list);
RESULT caller_list_add(struct caller_list *list, struct slice entry, struct err *err);
// Adds all that another list had in `entries`.
RESULT caller_list_add_all(struct caller_list *list, struct slice entries, struct err *err);
bool caller_list_matches(const struct caller_list *list, struct slice mrenclave, struct slice code_hash);
// Writes an array of strings.
void caller_list_put_json(const struct caller_list *list, struct buf *out);
