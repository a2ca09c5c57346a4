#include "enclave/search/query.h"

#define REGEX_OPERATORS "\\.[]()|*+?{}^$"

bool pattern_cursor_next(struct pattern_cursor *cursor, struct slice *pattern) {
    if (!cursor->lines.len) {
        if (!slice_take_prefixed(&cursor->patterns, &cursor->lines)) {
            return false;
        }
        slice_skip_prefix(&cursor->lines, "\xEF\xBB\xBF");
    }
    *pattern = slice_take_field(&cursor->lines, '\n');
    slice_skip_suffix(pattern, "\r");
    return true;
}

static result check_occurrences(const struct search_query *query, struct err *err) {
    REQUIRE(!query->ignores_case && !query->is_word, err, ERR_MALFORMED,
            "occurrences are counted byte for byte, so -i and -w do not apply");
    struct slice string;
    REQUIRE(search_query_is_literal(query, &string), err, ERR_MALFORMED,
            "counting occurrences takes exactly one string, which may not be empty");
    REQUIRE(string.len <= SEARCH_PATTERN_MAX_BYTES, err, ERR_LIMIT, "the string has %zu bytes, and the limit is %zu",
            string.len, SEARCH_PATTERN_MAX_BYTES);
    return OK;
}

result search_query_check(const struct search_query *query, struct err *err) {
    REQUIRE(query->patterns.len <= SEARCH_QUERY_MAX_BYTES, err, ERR_LIMIT,
            "the patterns take %zu bytes together, and the limit is %zu", query->patterns.len, SEARCH_QUERY_MAX_BYTES);
    if (query->mode == SEARCH_OCCURRENCES) {
        return check_occurrences(query, err);
    }
    struct pattern_cursor cursor = {query->patterns};
    struct slice pattern;
    for (size_t number = 1; pattern_cursor_next(&cursor, &pattern); number++) {
        REQUIRE(number <= SEARCH_PATTERNS_MAX, err, ERR_LIMIT, "there are more patterns than the limit of %d",
                SEARCH_PATTERNS_MAX);
        REQUIRE(pattern.len <= SEARCH_PATTERN_MAX_BYTES, err, ERR_LIMIT,
                "pattern %zu has %zu bytes, and the limit is %zu", number, pattern.len, SEARCH_PATTERN_MAX_BYTES);
    }
    REQUIRE(!cursor.patterns.len, err, ERR_MALFORMED, "the list of patterns is cut short");
    return OK;
}

static bool has_operators(struct slice pattern) {
    for (const char *sign = REGEX_OPERATORS; *sign; sign++) {
        if (slice_contains(pattern, (uint8_t)*sign)) {
            return true;
        }
    }
    return false;
}

bool search_query_is_literal(const struct search_query *query, struct slice *literal) {
    if (query->mode == SEARCH_OCCURRENCES) {
        struct slice rest = query->patterns;
        return slice_take_prefixed(&rest, literal) && literal->len && !rest.len;
    }
    struct pattern_cursor cursor = {query->patterns};
    struct slice second;
    return !query->ignores_case && !query->is_word && pattern_cursor_next(&cursor, literal) && literal->len &&
           !pattern_cursor_next(&cursor, &second) && (query->is_fixed || !has_operators(*literal));
}
