// Regular expressions over the characters of one line, as trees that share their parts. NULL matches nothing.
#pragma once

#include "base/err.h"
#include "enclave/search/pattern/charset.h"

#define EXPR_DEPTH_MAX 200
// Of a tree, counting a shared part each time that it occurs, and of all that a pool ever makes.
#define EXPR_NODES_MAX 200000
#define UNBOUNDED UINT32_MAX

// What can lie on one side of a place in a line. A set of these is a mask.
enum neighbour {
    NEIGHBOUR_EDGE = 1,
    NEIGHBOUR_WORD = 2,
    NEIGHBOUR_OTHER = 4,
    NEIGHBOUR_NON_WORD = NEIGHBOUR_EDGE | NEIGHBOUR_OTHER,
    NEIGHBOUR_ANY = 7,
};

// A set of places, with a bit for each pair of neighbours. Anchors and word boundaries are such sets.
static inline unsigned places_between(unsigned before, unsigned after) {
    return (before & 1 ? after : 0) | (before & 2 ? after << 3 : 0) | (before & 4 ? after << 6 : 0);
}
#define PLACES_ALL 0x1FFU

enum expr_kind {
    EXPR_PLACE,  // matches no text, at one of `places`
    EXPR_SET,
    EXPR_BYTE,  // that is not UTF-8
    EXPR_CONCAT,
    EXPR_EITHER,
    EXPR_REPEAT,  // of `left`
};

struct expr {
    enum expr_kind kind;
    const struct expr *left;
    const struct expr *right;
    uint32_t min;
    uint32_t max;
    unsigned places;
    uint8_t byte;
    struct ranges set;

    // Whether any place in it is less than PLACES_ALL. If so, the three fields after this one mean nothing.
    bool has_boundaries;
    bool can_be_empty;
    // The neighbours that its first and last characters can be.
    unsigned first;
    unsigned last;
    uint32_t depth;
    uint32_t nodes;
    struct expr *made_before;
    struct range items[];
};

// Owns expressions. Make them freely, then check expr_pool_check once: after a failure, all that are made are NULL.
struct expr_pool {
    struct expr *newest;
    size_t count;
    enum err_code failure;
};

void expr_pool_free(struct expr_pool *pool);
RESULT expr_pool_check(const struct expr_pool *pool, struct err *err);

const struct expr *expr_place(struct expr_pool *pool, unsigned places);
const struct expr *expr_set(struct expr_pool *pool, struct ranges set);
const struct expr *expr_byte(struct expr_pool *pool, uint8_t byte);
const struct expr *expr_concat(struct expr_pool *pool, const struct expr *left, const struct expr *right);
const struct expr *expr_either(struct expr_pool *pool, const struct expr *left, const struct expr *right);
const struct expr *expr_repeat(struct expr_pool *pool, const struct expr *body, uint32_t min, uint32_t max);
