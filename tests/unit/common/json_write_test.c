#include "base/utf8.h"
#include "wire/json_write.h"

#include "unit.h"

static void expect_written(struct slice text, const char *expected) {
    DEFER(buf_free) struct buf out = buf_with_limit(KIB);
    json_string(&out, text);
    EXPECT_SLICE(buf_slice(&out), expected);
}

TEST(json_write_puts_commas_between_values_alone) {
    DEFER(buf_free) struct buf out = buf_with_limit(KIB);
    json_open(&out, '{');
    json_member_text(&out, "ends:", "with {");
    json_member_u64(&out, "most", UINT64_MAX);
    json_key(&out, "list");
    json_open(&out, '[');
    json_open(&out, '[');
    json_close(&out, ']');
    json_null(&out);
    json_hex(&out, SLICE("\x01\xfe"));
    json_close(&out, ']');
    json_member_bool(&out, "last", false);
    json_close(&out, '}');
    EXPECT_SLICE(buf_slice(&out),
                 "{\"ends:\":\"with {\",\"most\":18446744073709551615,\"list\":[[],null,\"01fe\"],\"last\":false}");
}

TEST(json_write_escapes_what_could_end_a_string_or_steer_a_terminal) {
    expect_written(SLICE("\"\\/\t\r\n"), "\"\\\"\\\\/\\t\\r\\n\"");
    expect_written(SLICE("\0\x1b\x7f\xc2\x9b"), "\"\\u0000\\u001b\\u007f\\u009b\"");
    expect_written(SLICE("é€😀"), "\"é€😀\"");
}

TEST(json_write_replaces_bytes_that_are_not_utf8) {
    expect_written(SLICE("a\xff\xc3\""), "\"a\ufffd\ufffd\\\"\"");
}

TEST(json_write_gives_the_same_valid_text_in_steps) {
    for (int round = 0; round < 2000; round++) {
        uint8_t bytes[40];
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] = (uint8_t)"a\"\n\x80\x90\xbf\xc3\xe2\xf0"[unit_random(9)];
        }
        DEFER(buf_free) struct buf whole = buf_with_limit(KIB);
        DEFER(buf_free) struct buf stepped = buf_with_limit(KIB);
        json_escape(&whole, SLICE_OF(bytes));
        for (struct slice rest = SLICE_OF(bytes); rest.len;) {
            json_escape(&stepped, utf8_take_step(&rest, UTF8_MAX_BYTES + unit_random(5)));
        }
        assert_true(utf8_is_valid(buf_slice(&whole)));
        assert_true(slice_equal(buf_slice(&whole), buf_slice(&stepped)));
    }
}
