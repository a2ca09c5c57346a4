// Moves anchors and word boundaries out of an expression, so that all that is left of them is a condition on the
// characters around a match. Vectorscan's own know only ASCII and LF, and hold matches back until the next byte.
#pragma once

#include "enclave/search/pattern/expr.h"

struct guarded {
    // By the neighbours allowed before and after it. A body has no boundaries, and cannot be empty.
    const struct expr *bodies[NEIGHBOUR_ANY + 1][NEIGHBOUR_ANY + 1];
    unsigned empty_at;  // the places where it matches no text
};

// The result matches exactly what `expr` does, unless the pool has failed.
struct guarded boundaries_resolve(struct expr_pool *pool, const struct expr *expr);
