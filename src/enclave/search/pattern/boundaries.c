#include "enclave/search/pattern/boundaries.h"

#define CHARACTERS (NEIGHBOUR_WORD | NEIGHBOUR_OTHER)

// Visits each body that is there.
#define EACH_BODY(guarded, before, after)                                                                              \
    for (unsigned before = 1; (before) <= NEIGHBOUR_ANY; (before)++)                                                   \
        for (unsigned after = 1; (after) <= NEIGHBOUR_ANY; (after)++)                                                  \
            if ((guarded)->bodies[before][after])

enum end {
    START,
    FINISH
};

static const struct expr *narrow_set(struct expr_pool *pool, struct ranges set, unsigned kind) {
    struct charset narrowed = {0};
    charset_add_except(&narrowed, set, kind & NEIGHBOUR_WORD ? ranges_non_word() : ranges_word());
    pool->failure = narrowed.has_overflowed ? ERR_LIMIT : pool->failure;
    return expr_set(pool, charset_ranges(&narrowed));
}

static const struct expr *join(struct expr_pool *pool, enum end end, const struct expr *outer,
                               const struct expr *inner) {
    return end == START ? expr_concat(pool, outer, inner) : expr_concat(pool, inner, outer);
}

// Those texts of `expr` that are not empty, and have one of `kinds` at that end.
static const struct expr *narrow(struct expr_pool *pool, const struct expr *expr, enum end end, unsigned kinds) {
    if (!expr || pool->failure) {
        return NULL;
    }
    unsigned has = end == START ? expr->first : expr->last;
    if (!(has & kinds)) {
        return NULL;
    }
    if (!(has & ~kinds) && !expr->can_be_empty) {
        return expr;
    }
    if (expr->kind == EXPR_SET) {
        return narrow_set(pool, expr->set, kinds);
    }
    if (expr->kind == EXPR_EITHER) {
        return expr_either(pool, narrow(pool, expr->left, end, kinds), narrow(pool, expr->right, end, kinds));
    }
    if (expr->kind == EXPR_REPEAT) {
        const struct expr *rest = expr_repeat(pool, expr->left, expr->min ? expr->min - 1 : 0,
                                              expr->max == UNBOUNDED ? UNBOUNDED : expr->max - 1);
        return join(pool, end, narrow(pool, expr->left, end, kinds), rest);
    }
    ASSERT(expr->kind == EXPR_CONCAT);
    const struct expr *outer = end == START ? expr->left : expr->right;
    const struct expr *inner = end == START ? expr->right : expr->left;
    return expr_either(pool, join(pool, end, narrow(pool, outer, end, kinds), inner),
                       outer->can_be_empty ? narrow(pool, inner, end, kinds) : NULL);
}

static void add_body(struct expr_pool *pool, struct guarded *to, unsigned before, const struct expr *body,
                     unsigned after) {
    if (before && after) {
        to->bodies[before][after] = expr_either(pool, to->bodies[before][after], body);
    }
}

static void add_all(struct expr_pool *pool, struct guarded *to, const struct guarded *from) {
    EACH_BODY(from, before, after) {
        add_body(pool, to, before, from->bodies[before][after], after);
    }
    to->empty_at |= from->empty_at;
}

// The neighbours that `places` allows beyond a body that has `kind` at that end.
static unsigned allowed_beyond(unsigned places, enum end end, unsigned kind) {
    unsigned allowed = 0;
    for (unsigned beyond = 1; beyond <= NEIGHBOUR_ANY; beyond *= 2) {
        allowed |= places & (end == START ? places_between(beyond, kind) : places_between(kind, beyond)) ? beyond : 0;
    }
    return allowed;
}

// Adds the bodies of `from`, as far as that end of theirs lies at one of `places`.
static void add_placed(struct expr_pool *pool, struct guarded *to, const struct guarded *from, enum end end,
                       unsigned places) {
    EACH_BODY(from, before, after) {
        const struct expr *body = from->bodies[before][after];
        unsigned had = end == START ? before : after;
        unsigned by_word = had & allowed_beyond(places, end, NEIGHBOUR_WORD);
        unsigned by_other = had & allowed_beyond(places, end, NEIGHBOUR_OTHER);
        const struct {
            unsigned kinds;
            unsigned beyond;
        } cases[] = {{by_word == by_other ? CHARACTERS : NEIGHBOUR_WORD, by_word},
                     {by_word == by_other ? 0 : NEIGHBOUR_OTHER, by_other}};
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            add_body(pool, to, end == START ? cases[i].beyond : before, narrow(pool, body, end, cases[i].kinds),
                     end == START ? after : cases[i].beyond);
        }
    }
}

// Adds one body followed by each of `right`. Each side's condition on its neighbour narrows the other side.
static void add_joined(struct expr_pool *pool, struct guarded *to, unsigned before, const struct expr *left,
                       unsigned wanted_next, const struct guarded *right) {
    EACH_BODY(right, wanted_previous, after) {
        const struct expr *head = narrow(pool, left, FINISH, wanted_previous);
        const struct expr *tail = narrow(pool, right->bodies[wanted_previous][after], START, wanted_next);
        add_body(pool, to, before, expr_concat(pool, head, tail), after);
    }
}

static struct guarded concat(struct expr_pool *pool, const struct guarded *left, const struct guarded *right) {
    struct guarded both = {.empty_at = left->empty_at & right->empty_at};
    EACH_BODY(left, before, after) {
        add_joined(pool, &both, before, left->bodies[before][after], after, right);
    }
    add_placed(pool, &both, right, START, left->empty_at);
    add_placed(pool, &both, left, FINISH, right->empty_at);
    return both;
}

// Kleene's construction, over the four kinds of place at which one round can meet the next. Rounds that start and end
// at the same kind of place satisfy each other, so they repeat as an ordinary expression.
static struct guarded one_or_more(struct expr_pool *pool, const struct guarded *once) {
    struct guarded all = *once;
    all.empty_at = 0;
    for (unsigned before = NEIGHBOUR_WORD; before <= NEIGHBOUR_OTHER; before *= 2) {
        for (unsigned after = NEIGHBOUR_WORD; after <= NEIGHBOUR_OTHER; after *= 2) {
            struct guarded place = {.empty_at = places_between(before, after)};
            struct guarded arriving = concat(pool, &all, &place);
            struct guarded leaving = concat(pool, &place, &all);
            struct guarded loops = concat(pool, &place, &arriving);
            const struct expr *loop = loops.bodies[before][after];
            loops = (struct guarded){0};
            loops.bodies[before][after] = expr_repeat(pool, loop, 1, UNBOUNDED);
            struct guarded looped = concat(pool, &arriving, &loops);
            add_all(pool, &arriving, &looped);
            struct guarded through = concat(pool, &arriving, &leaving);
            add_all(pool, &all, &through);
        }
    }
    all.empty_at = once->empty_at;
    return all;
}

static struct guarded repeat(struct expr_pool *pool, const struct guarded *once, uint32_t min, uint32_t max) {
    struct guarded all = {.empty_at = PLACES_ALL};
    uint32_t rounds = max == UNBOUNDED ? (uint32_t)max_u64(min, 1) : max;
    for (uint32_t i = 0; i < rounds && !pool->failure; i++) {
        struct guarded round = max == UNBOUNDED && i + 1 == rounds ? one_or_more(pool, once) : *once;
        round.empty_at |= i < min ? 0 : PLACES_ALL;
        all = concat(pool, &all, &round);
    }
    return all;
}

struct guarded boundaries_resolve(struct expr_pool *pool, const struct expr *expr) {
    struct guarded resolved = {0};
    if (!expr) {
        return resolved;
    }
    if (!expr->has_boundaries) {
        resolved.bodies[NEIGHBOUR_ANY][NEIGHBOUR_ANY] = narrow(pool, expr, START, CHARACTERS);
        resolved.empty_at = expr->can_be_empty ? PLACES_ALL : 0;
        return resolved;
    }
    if (expr->kind == EXPR_PLACE) {
        resolved.empty_at = expr->places;
        return resolved;
    }
    resolved = boundaries_resolve(pool, expr->left);
    if (expr->kind == EXPR_REPEAT) {
        return repeat(pool, &resolved, expr->min, expr->max);
    }
    struct guarded right = boundaries_resolve(pool, expr->right);
    if (expr->kind == EXPR_CONCAT) {
        return concat(pool, &resolved, &right);
    }
    add_all(pool, &resolved, &right);
    return resolved;
}
