#include "unit.h"

TEST(slice_take_leaves_the_input_unchanged_when_it_is_short) {
    struct slice in = SLICE("abc");
    struct slice out = {0};
    uint32_t number = 0;
    assert_false(slice_take(&in, 4, &out));
    assert_false(slice_take(&in, SIZE_MAX, &out));
    assert_false(slice_take_u32(&in, &number));
    assert_false(slice_skip_prefix(&in, "abcd"));
    assert_false(slice_skip_suffix(&in, "zabc"));
    EXPECT_SLICE(in, "abc");
    EXPECT_SLICE(slice_take_up_to(&in, SIZE_MAX), "abc");
    assert_int_equal(in.len, 0);
}

TEST(slice_take_prefixed_refuses_a_length_beyond_the_input) {
    struct slice in = SLICE("\2\0\0\0hi\xff\xff\xff\xff!");
    struct slice out = {0};
    assert_true(slice_take_prefixed(&in, &out));
    EXPECT_SLICE(out, "hi");
    assert_false(slice_take_prefixed(&in, &out));
    assert_int_equal(in.len, 5);
}

TEST(slice_splits_at_the_first_or_the_last_separator) {
    struct slice before = {0};
    struct slice after = {0};
    assert_true(slice_split(SLICE("a:b:c"), ':', &before, &after));
    EXPECT_SLICE(before, "a");
    EXPECT_SLICE(after, "b:c");
    assert_true(slice_split_last(SLICE("a:b:"), ':', &before, &after));
    EXPECT_SLICE(before, "a:b");
    EXPECT_SLICE(after, "");
    assert_false(slice_split((struct slice){0}, ':', &before, &after));

    struct slice in = SLICE("a,,b");
    EXPECT_SLICE(slice_take_field(&in, ','), "a");
    EXPECT_SLICE(slice_take_field(&in, ','), "");
    EXPECT_SLICE(slice_take_field(&in, ','), "b");
    assert_int_equal(in.len, 0);
}

TEST(slice_compares_bytes_and_folds_only_ascii_letters) {
    assert_true(slice_compare(SLICE("ab"), SLICE("abc")) < 0);
    assert_true(slice_compare(SLICE("\xff"), SLICE("abc")) > 0);
    assert_int_equal(slice_compare((struct slice){0}, SLICE("")), 0);
    assert_true(slice_is_nocase(SLICE("Content-Length"), "content-LENGTH"));
    assert_false(slice_is_nocase(SLICE("["), "{"));
    assert_false(slice_is(SLICE("a\0"), "a"));
    EXPECT_SLICE(slice_trim(SLICE(" \t\r\na b\r\n")), "a b");
}

TEST(slice_to_u64_takes_digits_alone_and_never_wraps) {
    uint64_t value = 0;
    assert_true(slice_to_u64(SLICE("18446744073709551615"), &value));
    assert_int_equal(value, UINT64_MAX);
    const char *refused[] = {"18446744073709551616", "184467440737095516150", "", "+1", "-1", " 1", "1 ", "0x1", ":"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(slice_to_u64(slice_from_text(refused[i]), &value));
    }
}

TEST(slice_to_bytes_from_hex_wants_exactly_that_many_digits) {
    uint8_t bytes[2];
    assert_true(slice_to_bytes_from_hex(SLICE("0aF9"), bytes, sizeof bytes));
    assert_memory_equal(bytes, "\x0a\xf9", sizeof bytes);
    assert_false(slice_to_bytes_from_hex(SLICE("0aF"), bytes, sizeof bytes));
    assert_false(slice_to_bytes_from_hex(SLICE("0aF900"), bytes, sizeof bytes));
    assert_false(slice_to_bytes_from_hex(SLICE("0aFg"), bytes, sizeof bytes));
}

TEST(slice_to_text_refuses_a_nul_and_what_does_not_fit) {
    char text[4];
    assert_true(slice_to_text(SLICE("abc"), text, sizeof text));
    assert_string_equal(text, "abc");
    assert_false(slice_to_text(SLICE("abcd"), text, sizeof text));
    assert_false(slice_to_text(SLICE("a\0b"), text, sizeof text));
}

TEST(slice_printable_hides_control_bytes_and_marks_a_cut) {
    assert_string_equal(PRINTABLE(SLICE("a\x1b[0m\n\xc3\xa9")), "a?[0m???");
    char long_text[500];
    memset(long_text, 'x', sizeof long_text);
    struct printable cut = slice_printable(SLICE_OF(long_text));
    assert_string_equal(cut.text + sizeof cut.text - sizeof "x...", "x...");
}
