// What to look for, and what to report. docs/search.md describes the pattern language.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#define SEARCH_PATTERNS_MAX 10000
#define SEARCH_PATTERN_MAX_BYTES (8 * KIB)
// All of a query's patterns, with their lengths.
#define SEARCH_QUERY_MAX_BYTES (256 * KIB)

enum search_mode {
    SEARCH_LINES,        // hands each matching line to the sink
    SEARCH_COUNT,        // counts matching lines (-c)
    SEARCH_ANY,          // stops at the first match (-l)
    SEARCH_OCCURRENCES,  // counts one byte string in the stored bytes, without overlaps and with no notion of text
};

struct search_query {
    // Each as buf_put_prefixed writes it. A line matches if any pattern does, so no pattern at all matches nothing.
    // As in grep, a pattern with line ends in it is several patterns, except for SEARCH_OCCURRENCES.
    struct slice patterns;
    bool is_fixed;      // -F
    bool ignores_case;  // -i
    bool is_word;       // -w

    // These do not change the program.
    enum search_mode mode;
    bool wants_line_numbers;
    uint64_t max_count;  // -m: of lines or occurrences in each document. 0 for no limit.
};

// Checks the limits above, and that the options suit the mode.
RESULT search_query_check(const struct search_query *query, struct err *err);

// Whether a checked query is one plain string, which needs no compiler.
bool search_query_is_literal(const struct search_query *query, struct slice *literal);

// Visits the patterns of a checked query for lines: struct pattern_cursor cursor = {query->patterns}.
struct pattern_cursor {
    struct slice patterns;
    struct slice lines;  // what is left of the current one
};
bool pattern_cursor_next(struct pattern_cursor *cursor, struct slice *pattern);
