// Reads the parts of a pattern that stand for one character.
#pragma once

#include "enclave/search/pattern/expr.h"

// Takes one character as it stands, or one byte that is not UTF-8.
RESULT characters_parse_literal(struct expr_pool *pool, struct slice *in, bool ignores_case, const struct expr **out,
                                struct err *err);
// The same, but also takes `.`, an escape, or a class in brackets. `in` is not empty.
RESULT characters_parse(struct expr_pool *pool, struct slice *in, bool ignores_case, const struct expr **out,
                        struct err *err);
