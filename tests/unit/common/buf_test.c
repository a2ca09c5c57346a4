#include "base/buf.h"

#include "unit.h"

TEST(buf_holds_exactly_its_limit) {
    DEFER(buf_free) struct buf buf = buf_with_limit(4);
    buf_put_text(&buf, "abcd");
    EXPECT_OK(buf_finish(&buf, "the reply", unit_err));
    assert_int_equal(buf.capacity, 4);
    buf_put_u8(&buf, 'e');
    EXPECT_ERR(buf_finish(&buf, "the reply", unit_err), ERR_LIMIT, "the reply is larger than the limit of 4 bytes");
}

TEST(buf_takes_nothing_after_a_failure_until_it_is_cleared) {
    DEFER(buf_free) struct buf buf = buf_with_limit(4);
    buf_put_text(&buf, "a");
    assert_null(buf_extend(&buf, SIZE_MAX));
    buf_put_text(&buf, "b");
    EXPECT_SLICE(buf_slice(&buf), "a");
    EXPECT_ERR(buf_finish(&buf, "it", unit_err), ERR_LIMIT, "");
    buf_clear(&buf);
    buf_put_text(&buf, "c");
    EXPECT_OK(buf_finish(&buf, "it", unit_err));
    EXPECT_SLICE(buf_slice(&buf), "c");
}

TEST(buf_reports_that_memory_ran_out) {
    DEFER(buf_free) struct buf buf = buf_with_limit(SIZE_MAX);
    assert_false(buf_reserve(&buf, SIZE_MAX / 2));
    EXPECT_ERR(buf_finish(&buf, "the reply", unit_err), ERR_MEMORY, "not enough memory for the reply");
}

TEST(buf_writes_what_slice_reads_back) {
    DEFER(buf_free) struct buf buf = buf_with_limit(KIB);
    buf_put_u32(&buf, 0x01020304);
    buf_put_prefixed(&buf, SLICE("name"));
    buf_put_u64(&buf, UINT64_MAX - 1);
    assert_int_equal(buf.data[0], 4);
    struct slice in = buf_slice(&buf);
    struct slice name = {0};
    uint32_t small = 0;
    uint64_t large = 0;
    assert_true(slice_take_u32(&in, &small) && slice_take_prefixed(&in, &name) && slice_take_u64(&in, &large));
    assert_true(small == 0x01020304 && slice_is(name, "name") && large == UINT64_MAX - 1 && !in.len);
}

TEST(buf_formats_numbers_and_bytes) {
    DEFER(buf_free) struct buf buf = buf_with_limit(KIB);
    buf_put_decimal(&buf, 0);
    buf_printf(&buf, " %s ", "and");
    buf_put_decimal(&buf, UINT64_MAX);
    buf_put_hex(&buf, SLICE("\x00\xaf"));
    EXPECT_SLICE(buf_slice(&buf), "0 and 1844674407370955161500af");
}

TEST(buf_move_leaves_an_empty_buffer_with_the_same_limit) {
    DEFER(buf_free) struct buf from = buf_with_limit(KIB);
    buf_put_text(&from, "kept");
    DEFER(buf_free) struct buf to = buf_move(&from);
    EXPECT_SLICE(buf_slice(&to), "kept");
    assert_true(!from.data && !from.len && from.limit == KIB);
}

TEST(buf_keeps_its_bytes_in_order_through_growth_and_drops) {
    DEFER(buf_free) struct buf buf = buf_with_limit(MIB);
    size_t written = 0;
    size_t dropped = 0;
    for (int round = 0; round < 300; round++) {
        for (uint64_t left = unit_random(400); left; left--) {
            buf_put_u8(&buf, (uint8_t)(written++ % 251));
        }
        size_t drop = unit_random(350);
        buf_drop(&buf, drop);
        dropped = min_u64(dropped + drop, written);
        assert_int_equal(buf.len, written - dropped);
        for (size_t i = 0; i < buf.len; i++) {
            assert_int_equal(buf.data[i], (dropped + i) % 251);
        }
    }
}
