// The host and a store's owner together can seal any page, so these play both.
#include "enclave/store/node.h"

#include "unit.h"

static const uint8_t zeros[NODE_VALUE_MAX_BYTES + 1];

static bool accepts(size_t key_len, size_t value_len, bool has_blob, uint32_t level) {
    DEFER(buf_free) struct buf node = buf_with_limit(64 * KIB);
    node_put_entry(&node, &(struct node_entry){slice_new(zeros, key_len), slice_new(zeros, value_len), has_blob});
    EXPECT_OK(buf_finish(&node, "a node", unit_err));
    return node_is_well_formed(buf_slice(&node), level);
}

TEST(node_refuses_an_entry_beyond_a_limit) {
    assert_true(accepts(NODE_KEY_MAX_BYTES, NODE_VALUE_MAX_BYTES, false, 0));
    assert_false(accepts(NODE_KEY_MAX_BYTES + 1, 0, false, 0));
    assert_false(accepts(0, NODE_VALUE_MAX_BYTES + 1, false, 0));
}

TEST(node_refuses_a_reference_that_is_cut_short) {
    assert_true(accepts(1, 56, true, 0));
    assert_false(accepts(1, 55, true, 0));
    assert_true(accepts(1, sizeof(struct page_ref), false, 1));
    assert_false(accepts(1, sizeof(struct page_ref) - 1, false, 1));
}

TEST(node_refuses_to_be_empty_or_cut_short) {
    struct slice whole = SLICE("\3\0\2\0keyva");
    assert_true(node_is_well_formed(whole, 0));
    for (size_t len = 0; len < whole.len; len++) {
        assert_false(node_is_well_formed(slice_new(whole.data, len), 0));
    }
}

TEST(node_levels_must_fall) {
    assert_false(accepts(1, sizeof(struct page_ref), false, NODE_LEVELS_MAX));
    unsigned above = NODE_LEVELS_MAX;
    EXPECT_OK(node_step_down(&above, 2, unit_err));
    assert_int_equal(node_step_down(&above, 2, unit_err).code, ERR_HOST);
}
