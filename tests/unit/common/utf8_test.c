#include "base/utf8.h"

#include "unit.h"

TEST(utf8_reads_back_every_scalar_and_no_part_of_one) {
    for (uint32_t scalar = 0; scalar <= 0x10FFFF; scalar += scalar == 0xD7FF ? 0x801 : 1) {
        uint8_t bytes[UTF8_MAX_BYTES];
        size_t len = utf8_encode(scalar, bytes);
        assert_int_equal(len, 1 + (scalar > 0x7F) + (scalar > 0x7FF) + (scalar > 0xFFFF));
        struct slice whole = slice_new(bytes, len);
        struct slice cut = slice_new(bytes, len - 1);
        uint32_t read = 0;
        assert_false(utf8_take(&cut, &read));
        assert_true(utf8_take(&whole, &read) && read == scalar && !whole.len);
    }
}

TEST(utf8_encodes_as_the_compiler_does) {
    uint8_t bytes[UTF8_MAX_BYTES];
    EXPECT_SLICE(slice_new(bytes, utf8_encode(0xE9, bytes)), u8"\u00e9");
    EXPECT_SLICE(slice_new(bytes, utf8_encode(0x20AC, bytes)), u8"\u20ac");
    EXPECT_SLICE(slice_new(bytes, utf8_encode(0x1F600, bytes)), u8"\U0001f600");
}

TEST(utf8_refuses_overlong_forms_surrogates_and_stray_bytes) {
    const char *invalid[] = {
        "\x80",         "\xC0\x80",         "\xC1\xBF",         "\xE0\x9F\xBF",     "\xF0\x8F\xBF\xBF", "\xED\xA0\x80",
        "\xED\xBF\xBF", "\xF4\x90\x80\x80", "\xF5\x80\x80\x80", "\xF8\x88\x80\x80", "\xC3\x28",         "\xFF",
    };
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        struct slice in = slice_from_text(invalid[i]);
        assert_false(utf8_is_valid(in));
        assert_false(utf8_take(&in, &(uint32_t){0}));
        EXPECT_SLICE(in, invalid[i]);
    }
    assert_false(utf8_is_valid(SLICE("a long run of plain ASCII, and then \xC3")));
}

TEST(utf8_steps_end_between_characters) {
    struct slice text = SLICE("aé€😀😀b€€éé😀z");
    for (size_t len = UTF8_MAX_BYTES; len < text.len + 2; len++) {
        for (struct slice rest = text; rest.len;) {
            struct slice step = utf8_take_step(&rest, len);
            assert_in_range(step.len, 1, len + UTF8_MAX_BYTES - 1);
            assert_true(utf8_is_valid(step));
        }
    }
}

TEST(utf8_steps_advance_through_bytes_that_start_no_character) {
    struct slice rest = SLICE("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80");
    assert_in_range(utf8_take_step(&rest, 4).len, 1, 7);
}
