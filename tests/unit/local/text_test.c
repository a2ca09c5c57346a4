#include "local/text.h"

#include "unit.h"

static struct buf text = {.limit = KIB};

static result decode(struct slice saved) {
    buf_clear(&text);
    buf_put(&text, saved);
    return text_decode(&text, unit_err);
}

TEST(text_decodes_each_encoding_that_has_a_byte_order_mark) {
    const struct slice saved[] = {
        SLICE("é😀"),
        SLICE("\xEF\xBB\xBFé😀"),
        SLICE("\xFF\xFE\xE9\x00\x3D\xD8\x00\xDE"),
        SLICE("\xFE\xFF\x00\xE9\xD8\x3D\xDE\x00"),
    };
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        EXPECT_OK(decode(saved[i]));
        EXPECT_SLICE(buf_slice(&text), "é😀");
    }
}

TEST(text_refuses_utf16_with_half_a_character) {
    EXPECT_ERR(decode(SLICE("\xFF\xFE\xE9")), ERR_MALFORMED, "save it as UTF-8");
    EXPECT_ERR(decode(SLICE("\xFF\xFE\x3D\xD8\xE9\x00")), ERR_MALFORMED, "save it as UTF-8");
}

TEST(text_cannot_steer_a_terminal) {
    buf_clear(&text);
    text_put_safe(&text, SLICE("é\x1b[2J\r\xc2\x9b\xff"));
    text_put_safe(&text, SLICE("\xe2\x81\xa9"));
    EXPECT_SLICE(buf_slice(&text), "é\\u001b[2J\\u000d\\u009b\\ufffd\\u2069");
}
