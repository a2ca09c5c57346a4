// Reads one pattern. docs/search.md describes the language.
#pragma once

#include "enclave/search/pattern/expr.h"
#include "enclave/search/query.h"

#define PATTERN_NESTING_MAX 32
#define PATTERN_REPEAT_MAX 1000

// Applies the query's -F, -i and -w.
RESULT pattern_parse(struct expr_pool *pool, const struct search_query *query, struct slice pattern,
                     const struct expr **out, struct err *err);
