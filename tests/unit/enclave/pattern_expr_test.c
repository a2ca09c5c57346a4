#include "enclave/search/pattern/expr.h"
#include "unit.h"

// One that has exactly so many parts when spelled out, though it shares most of them.
static const struct expr *with_parts(struct expr_pool *pool, uint32_t count) {
    if (count == 1) {
        return expr_byte(pool, 'a');
    }
    if (count % 2 == 0) {
        return expr_repeat(pool, with_parts(pool, count - 1), 1, 2);
    }
    const struct expr *half = with_parts(pool, count / 2);
    return expr_concat(pool, half, half);
}

TEST(expr_may_spell_out_to_200000_parts_and_no_more) {
    DEFER(expr_pool_free) struct expr_pool pool = {0};
    assert_int_equal(with_parts(&pool, 200000)->nodes, 200000);
    EXPECT_OK(expr_pool_check(&pool, unit_err));
    assert_null(with_parts(&pool, 200001));
    EXPECT_ERR(expr_pool_check(&pool, unit_err), ERR_LIMIT, "more than 200000 parts");
}

TEST(expr_may_have_200_levels_and_no_more) {
    DEFER(expr_pool_free) struct expr_pool pool = {0};
    const struct expr *expr = expr_byte(&pool, 'a');
    for (int levels = 1; levels < 200; levels++) {
        expr = expr_repeat(&pool, expr, 1, 2);
    }
    assert_int_equal(expr->depth, 200);
    EXPECT_OK(expr_pool_check(&pool, unit_err));
    assert_null(expr_repeat(&pool, expr, 1, 2));
    EXPECT_ERR(expr_pool_check(&pool, unit_err), ERR_LIMIT, "or 200 levels");
}
