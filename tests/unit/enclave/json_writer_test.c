#include "enclave/json/writer.h"
#include "wire/json_write.h"

#include "unit.h"

TEST(json_writer_fills_its_buffer_to_the_last_byte_and_no_further) {
    DEFER(buf_free) struct buf out = buf_with_limit(6);
    const struct json_writer writer = {&out, "the result"};
    EXPECT_OK(json_writer_string(&writer, SLICE("ab\n"), unit_err));
    EXPECT_SLICE(buf_slice(&out), "\"ab\\n\"");
    buf_clear(&out);
    EXPECT_ERR(json_writer_string(&writer, SLICE("abc\n"), unit_err), ERR_LIMIT,
               "the result is larger than the limit of 6 bytes");
}

TEST(json_writer_keeps_characters_whole_across_steps) {
    DEFER(buf_free) struct buf text = buf_with_limit(MIB);
    DEFER(buf_free) struct buf out = buf_with_limit(MIB);
    DEFER(buf_free) struct buf expected = buf_with_limit(MIB);
    for (int i = 0; i < 20000; i++) {
        buf_put_text(&text, unit_random(2) ? "\xF0\x9F\x98\x80" : "\"");
    }
    json_string(&expected, buf_slice(&text));
    EXPECT_OK(json_writer_string(&(struct json_writer){&out, "text"}, buf_slice(&text), unit_err));
    assert_true(slice_equal(buf_slice(&out), buf_slice(&expected)));
}

TEST(json_writer_numbers_bytes_of_any_length) {
    uint8_t bytes[1100];
    for (size_t len = 0; len < sizeof bytes; len++) {
        DEFER(buf_free) struct buf out = buf_with_limit(MIB);
        DEFER(buf_free) struct buf expected = buf_with_limit(MIB);
        json_open(&expected, '[');
        for (size_t i = 0; i < len; i++) {
            json_u64(&expected, bytes[i]);
        }
        json_close(&expected, ']');
        EXPECT_OK(json_writer_bytes(&(struct json_writer){&out, "bytes"}, slice_new(bytes, len), unit_err));
        assert_true(slice_equal(buf_slice(&out), buf_slice(&expected)));
        bytes[len] = (uint8_t)len;
    }
}
