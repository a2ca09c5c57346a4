#include "enclave/search/pattern/parse.h"

#include "enclave/search/pattern/characters.h"

struct parser {
    struct expr_pool *pool;
    struct slice in;
    bool ignores_case;
    unsigned nesting;
};

// Joins a run of expressions into a balanced tree, as a binary counter carries, so that a long run is not deep.
struct run {
    const struct expr *(*join)(struct expr_pool *pool, const struct expr *left, const struct expr *right);
    const struct expr *trees[16];
    size_t count;
};
_Static_assert(SEARCH_PATTERN_MAX_BYTES < 1 << 15, "a run has a tree for each bit of its count");

static void run_add(struct expr_pool *pool, struct run *run, const struct expr *expr) {
    size_t level = 0;
    for (; run->count >> level & 1; level++) {
        expr = run->join(pool, run->trees[level], expr);
    }
    run->trees[level] = expr;
    run->count++;
}

// Empties the run, and returns it joined with `last`.
static const struct expr *run_end(struct expr_pool *pool, struct run *run, const struct expr *last) {
    for (size_t level = 0; run->count; level++, run->count /= 2) {
        last = run->count & 1 ? run->join(pool, run->trees[level], last) : last;
    }
    return last;
}

static bool is_next(const struct parser *parser, uint8_t sign) {
    return parser->in.len && parser->in.data[0] == sign;
}

static bool take_place(struct slice *in, unsigned *places) {
    unsigned word_start = places_between(NEIGHBOUR_NON_WORD, NEIGHBOUR_WORD);
    unsigned word_end = places_between(NEIGHBOUR_WORD, NEIGHBOUR_NON_WORD);
    const struct {
        const char *text;
        unsigned places;
    } signs[] = {
        {"^", places_between(NEIGHBOUR_EDGE, NEIGHBOUR_ANY)},
        {"$", places_between(NEIGHBOUR_ANY, NEIGHBOUR_EDGE)},
        {"\\<", word_start},
        {"\\>", word_end},
        {"\\b", word_start | word_end},
        {"\\B", PLACES_ALL & ~(word_start | word_end)},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (slice_skip_prefix(in, signs[i].text)) {
            *places = signs[i].places;
            return true;
        }
    }
    return false;
}

// A { that starts no count is an ordinary character, as in grep.
static bool take_count(struct slice *in, uint64_t *min, uint64_t *max) {
    struct slice rest = *in;
    struct slice low;
    if (!slice_skip_prefix(&rest, "{") || !slice_split(rest, '}', &low, &rest) || !low.len) {
        return false;
    }
    struct slice high = low;
    if (!slice_split(low, ',', &low, &high)) {
        high = low;
    }
    *min = 0;
    *max = UINT64_MAX;
    if ((low.len && !slice_to_u64(low, min)) || (high.len && !slice_to_u64(high, max))) {
        return false;
    }
    *in = rest;
    return true;
}

static bool take_repeat(struct slice *in, uint64_t *min, uint64_t *max) {
    if (take_count(in, min, max)) {
        return true;
    }
    *min = slice_skip_prefix(in, "+") ? 1 : 0;
    *max = !*min && slice_skip_prefix(in, "?") ? 1 : UINT64_MAX;
    return *min || *max == 1 || slice_skip_prefix(in, "*");
}

static result skip_group_options(struct slice *in, struct err *err) {
    if (!slice_skip_prefix(in, "?") || slice_skip_prefix(in, ":")) {
        return OK;
    }
    REQUIRE(!slice_skip_prefix(in, "=") && !slice_skip_prefix(in, "!") && !slice_skip_prefix(in, "<=") &&
                !slice_skip_prefix(in, "<!"),
            err, ERR_UNSUPPORTED, "look-ahead and look-behind are not supported");
    REQUIRE(!slice_skip_prefix(in, "P="), err, ERR_UNSUPPORTED, "back-references are not supported");
    struct slice name;
    REQUIRE((slice_skip_prefix(in, "P<") || slice_skip_prefix(in, "<")) && slice_split(*in, '>', &name, in), err,
            ERR_UNSUPPORTED, "(? can only start (?:...), a named group, or (?i) at the start of the pattern");
    return OK;
}

static result parse_choices(struct parser *parser, const struct expr **out, struct err *err);

static result parse_group(struct parser *parser, const struct expr **out, struct err *err) {
    REQUIRE(++parser->nesting <= PATTERN_NESTING_MAX, err, ERR_LIMIT, "groups are nested deeper than the limit of %d",
            PATTERN_NESTING_MAX);
    TRY(skip_group_options(&parser->in, err));
    TRY(parse_choices(parser, out, err));
    REQUIRE(slice_skip_prefix(&parser->in, ")"), err, ERR_MALFORMED, "a ( is not closed");
    parser->nesting--;
    return OK;
}

static result parse_atom(struct parser *parser, const struct expr **out, struct err *err) {
    unsigned places = 0;
    if (take_place(&parser->in, &places)) {
        *out = expr_place(parser->pool, places);
        return OK;
    }
    if (slice_skip_prefix(&parser->in, "(")) {
        return parse_group(parser, out, err);
    }
    uint8_t sign = parser->in.data[0];
    uint64_t count = 0;
    REQUIRE(!take_repeat(&parser->in, &(uint64_t){0}, &count), err, ERR_MALFORMED,
            "a %c has nothing before it to repeat; write \\%c, or use -F", sign, sign);
    return characters_parse(parser->pool, &parser->in, parser->ignores_case, out, err);
}

static result parse_repeated(struct parser *parser, const struct expr **out, struct err *err) {
    TRY(parse_atom(parser, out, err));
    uint64_t min = 0;
    uint64_t max = 0;
    while (take_repeat(&parser->in, &min, &max)) {
        REQUIRE(min <= PATTERN_REPEAT_MAX && (max <= PATTERN_REPEAT_MAX || max == UINT64_MAX), err, ERR_LIMIT,
                "a count is above the limit of %d", PATTERN_REPEAT_MAX);
        REQUIRE(min <= max, err, ERR_MALFORMED, "a count's least is above its most");
        slice_skip_prefix(&parser->in, "?");  // a lazy repeat matches the same lines
        *out = expr_repeat(parser->pool, *out, (uint32_t)min, (uint32_t)min_u64(max, UNBOUNDED));
    }
    return OK;
}

// What lies between two boundaries is joined first, since resolving them copies less of it that way.
static result parse_sequence(struct parser *parser, const struct expr **out, struct err *err) {
    struct expr_pool *pool = parser->pool;
    const struct expr *empty = expr_place(pool, PLACES_ALL);
    struct run plain = {expr_concat};
    struct run all = {expr_concat};
    while (parser->in.len && !is_next(parser, '|') && !is_next(parser, ')')) {
        const struct expr *item = NULL;
        TRY(parse_repeated(parser, &item, err));
        if (item && item->has_boundaries) {
            run_add(pool, &all, expr_concat(pool, run_end(pool, &plain, empty), item));
        } else {
            run_add(pool, &plain, item);
        }
    }
    *out = run_end(pool, &all, run_end(pool, &plain, empty));
    return OK;
}

static result parse_choices(struct parser *parser, const struct expr **out, struct err *err) {
    struct run choices = {expr_either};
    do {
        TRY(parse_sequence(parser, out, err));
        run_add(parser->pool, &choices, *out);
    } while (slice_skip_prefix(&parser->in, "|"));
    *out = run_end(parser->pool, &choices, NULL);
    return OK;
}

static result parse_regex(struct parser *parser, const struct expr **out, struct err *err) {
    parser->ignores_case |= slice_skip_prefix(&parser->in, "(?i)");
    TRY(parse_choices(parser, out, err));
    REQUIRE(!parser->in.len, err, ERR_MALFORMED, "a ) closes no group; write \\), or use -F");
    return OK;
}

static result parse_fixed(struct parser *parser, const struct expr **out, struct err *err) {
    struct run characters = {expr_concat};
    while (parser->in.len) {
        TRY(characters_parse_literal(parser->pool, &parser->in, parser->ignores_case, out, err));
        run_add(parser->pool, &characters, *out);
    }
    *out = run_end(parser->pool, &characters, expr_place(parser->pool, PLACES_ALL));
    return OK;
}

result pattern_parse(struct expr_pool *pool, const struct search_query *query, struct slice pattern,
                     const struct expr **out, struct err *err) {
    ASSERT(pattern.len <= SEARCH_PATTERN_MAX_BYTES);
    struct parser parser = {.pool = pool, .in = pattern, .ignores_case = query->ignores_case};
    TRY(query->is_fixed ? parse_fixed(&parser, out, err) : parse_regex(&parser, out, err));
    if (query->is_word) {
        *out = expr_concat(pool, expr_place(pool, places_between(NEIGHBOUR_NON_WORD, NEIGHBOUR_ANY)), *out);
        *out = expr_concat(pool, *out, expr_place(pool, places_between(NEIGHBOUR_ANY, NEIGHBOUR_NON_WORD)));
    }
    return expr_pool_check(pool, err);
}
