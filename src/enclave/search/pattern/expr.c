#include "enclave/search/pattern/expr.h"

#include <stdlib.h>
#include <string.h>

void expr_pool_free(struct expr_pool *pool) {
    while (pool->newest) {
        struct expr *expr = pool->newest;
        pool->newest = expr->made_before;
        free(expr);
    }
}

result expr_pool_check(const struct expr_pool *pool, struct err *err) {
    REQUIRE_MEMORY(pool->failure != ERR_MEMORY, err);
    REQUIRE(!pool->failure, err, ERR_LIMIT,
            "it is too complex: spelled out, it has more than %d parts or %d levels, which are the limits",
            EXPR_NODES_MAX, EXPR_DEPTH_MAX);
    return OK;
}

static const struct expr *make(struct expr_pool *pool, struct expr fields) {
    const struct expr *parts[] = {fields.left, fields.right};
    fields.depth = fields.nodes = 1;
    for (size_t i = 0; i < COUNT_OF(parts) && parts[i]; i++) {
        fields.has_boundaries |= parts[i]->has_boundaries;
        fields.depth = (uint32_t)max_u64(fields.depth, parts[i]->depth + 1);
        fields.nodes += parts[i]->nodes;
    }
    if (fields.depth > EXPR_DEPTH_MAX || fields.nodes > EXPR_NODES_MAX || ++pool->count > EXPR_NODES_MAX) {
        pool->failure = ERR_LIMIT;
    }
    size_t set_bytes = fields.set.count * sizeof(struct range);
    struct expr *expr = pool->failure ? NULL : malloc(sizeof *expr + set_bytes);
    if (!expr) {
        pool->failure = pool->failure ? pool->failure : ERR_MEMORY;
        return NULL;
    }
    *expr = fields;
    if (set_bytes) {
        expr->set.items = memcpy(expr->items, fields.set.items, set_bytes);
    }
    expr->made_before = pool->newest;
    pool->newest = expr;
    return expr;
}

const struct expr *expr_place(struct expr_pool *pool, unsigned places) {
    return make(
        pool, (struct expr){
                  .kind = EXPR_PLACE, .places = places, .has_boundaries = places != PLACES_ALL, .can_be_empty = true});
}

const struct expr *expr_set(struct expr_pool *pool, struct ranges set) {
    unsigned kinds = 0;
    for (size_t i = 0; i < set.count; i++) {
        enum overlap overlap = ranges_overlap(ranges_non_word(), set.items[i].first, set.items[i].last);
        kinds |= (overlap != OVERLAP_ALL ? NEIGHBOUR_WORD : 0) | (overlap != OVERLAP_NONE ? NEIGHBOUR_OTHER : 0);
    }
    return kinds ? make(pool, (struct expr){.kind = EXPR_SET, .set = set, .first = kinds, .last = kinds}) : NULL;
}

const struct expr *expr_byte(struct expr_pool *pool, uint8_t byte) {
    return make(pool, (struct expr){.kind = EXPR_BYTE, .byte = byte, .first = NEIGHBOUR_WORD, .last = NEIGHBOUR_WORD});
}

static bool is_empty(const struct expr *expr) {
    return expr->kind == EXPR_PLACE && !expr->has_boundaries;
}

const struct expr *expr_concat(struct expr_pool *pool, const struct expr *left, const struct expr *right) {
    if (!left || !right) {
        return NULL;
    }
    if (is_empty(left) || is_empty(right)) {
        return is_empty(left) ? right : left;
    }
    return make(pool, (struct expr){
                          .kind = EXPR_CONCAT,
                          .left = left,
                          .right = right,
                          .can_be_empty = left->can_be_empty && right->can_be_empty,
                          .first = left->first | (left->can_be_empty ? right->first : 0),
                          .last = right->last | (right->can_be_empty ? left->last : 0),
                      });
}

const struct expr *expr_either(struct expr_pool *pool, const struct expr *left, const struct expr *right) {
    if (!left || !right || left == right) {
        return left ? left : right;
    }
    return make(pool, (struct expr){
                          .kind = EXPR_EITHER,
                          .left = left,
                          .right = right,
                          .can_be_empty = left->can_be_empty || right->can_be_empty,
                          .first = left->first | right->first,
                          .last = left->last | right->last,
                      });
}

const struct expr *expr_repeat(struct expr_pool *pool, const struct expr *body, uint32_t min, uint32_t max) {
    if (!max || (!body && !min)) {
        return expr_place(pool, PLACES_ALL);
    }
    if (!body || is_empty(body) || (min == 1 && max == 1)) {
        return body;
    }
    return make(pool, (struct expr){
                          .kind = EXPR_REPEAT,
                          .left = body,
                          .min = min,
                          .max = max,
                          .can_be_empty = !min || body->can_be_empty,
                          .first = body->first,
                          .last = body->last,
                      });
}
