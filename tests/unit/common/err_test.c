#include "base/err.h"

#include "unit.h"

TEST(err_keeps_399_bytes_of_a_message_and_cuts_the_rest) {
    for (int len = 399; len <= 400; len++) {
        err_set(unit_err, ERR_IO, "%0*d", len, 7);
        assert_int_equal(strlen(unit_err->message), 399);
        assert_int_equal(unit_err->message[398], len == 399 ? '7' : '0');
    }
    err_prefix(unit_err, "context");
    assert_int_equal(strlen(unit_err->message), 399);
    assert_memory_equal(unit_err->message, "context: 0", strlen("context: 0"));
}

TEST(err_quotes_124_bytes_of_a_users_text_and_marks_a_cut) {
    uint8_t text[125];
    memset(text, '\n', sizeof text);
    text[123] = 'z';
    struct printable whole = slice_printable(slice_new(text, 124));
    struct printable cut = slice_printable(slice_new(text, 125));
    assert_string_equal(whole.text + 122, "?z");
    assert_string_equal(cut.text + 122, "?z...");
}
