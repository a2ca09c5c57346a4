// Who is calling, as far as a token has proved it.
#pragma once

#include "base/buf.h"

// The size of any token, and so of what it can claim.
#define CALLER_TOKEN_MAX_BYTES (16 * KIB)

enum caller_kind {
    CALLER_UNKNOWN,
    CALLER_OWNER,       // the app's tenant; the subject is its name
    CALLER_CALL_TOKEN,  // the subject is the token's id
    CALLER_OIDC,        // the subject is the token's `sub`
};

// Zeroed memory is an unknown caller.
struct caller {
    enum caller_kind kind;
    struct buf subject;
    struct buf roles;  // as words.h has them, in the token's order and with any repeats
};

static inline struct caller caller_new(enum caller_kind kind) {
    // A role of one letter takes more room here than in JSON.
    return (struct caller){kind, buf_with_limit(CALLER_TOKEN_MAX_BYTES), buf_with_limit(2 * CALLER_TOKEN_MAX_BYTES)};
}

// Leaves an unknown caller.
static inline void caller_free(struct caller *caller) {
    buf_free(&caller->subject);
    buf_free(&caller->roles);
    caller->kind = CALLER_UNKNOWN;
}
