#include "enclave/json/reader.h"
#include "enclave/task/scheduler.h"
#include "enclave/task/share.h"
#include "wire/json_write.h"

#include "unit.h"

static result check(const char *text) {
    return json_check(slice_from_text(text), unit_err);
}

static struct json_string string_in(struct slice document) {
    struct json_reader reader;
    struct json_string string;
    EXPECT_OK(json_reader_new(document, &reader, unit_err));
    EXPECT_OK(json_take_string(&reader, &string, unit_err));
    return string;
}

static void put_repeated(struct buf *out, char byte, size_t count) {
    memset(buf_extend(out, count), byte, count);
}

TEST(json_accepts_every_form_of_value) {
    EXPECT_OK(check("{\"a\":[1,-0,0.5,-12.25e+3,1E-2,true,false,null,\"\",{},[]],\"\":{\"b\":\"\\u00e9\\n\x7F\"}}"));
    EXPECT_OK(check(" \t\r\n[ 1 , { \"a\" : 2 } ]\r\n"));
    EXPECT_OK(check("7"));
}

TEST(json_reads_no_text_as_an_empty_object) {
    const struct slice blanks[] = {{0}, SLICE(" \r\n"), SLICE("\xEF\xBB\xBF"), SLICE("\xEF\xBB\xBF{}\n")};
    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        struct json_reader reader;
        enum json_kind kind = JSON_NULL;
        EXPECT_OK(json_check(blanks[i], unit_err));
        EXPECT_OK(json_reader_new(blanks[i], &reader, unit_err));
        EXPECT_OK(json_peek(&reader, &kind, unit_err));
        assert_int_equal(kind, JSON_OBJECT);
    }
}

TEST(json_names_the_cause_and_place_of_broken_syntax) {
    static const char *const cases[][2] = {
        {"[1,]", "the body is not valid JSON: expected a value at byte 3"},
        {"[,1]", "expected a value at byte 1"},
        {"[1 2]", "expected ',' or ']' at byte 3"},
        {"[[]1]", "expected ',' or ']' at byte 3"},
        {"[1}", "expected ',' or ']' at byte 2"},
        {"{\"a\":1]", "expected ',' or '}' at byte 6"},
        {"{\"a\":1,}", "expected a key in double quotes at byte 7"},
        {"{'a':1}", "expected a key in double quotes at byte 1"},
        {"{\"a\" 1}", "expected ':' at byte 5"},
        {"{} {}", "more text follows the value at byte 3"},
        {"01", "more text follows the value at byte 1"},
        {"[-]", "expected a digit at byte 2"},
        {"[1.]", "expected a digit at byte 3"},
        {"[1e+]", "expected a digit at byte 4"},
        {"+1", "expected a value"},
        {".5", "expected a value"},
        {"NaN", "expected a value"},
        {"nul", "expected a value"},
        {" \xEF\xBB\xBF{}", "expected a value at byte 1"},
        {"\"a\nb\"", "unescaped control character at byte 2"},
        {"\"\\x41\"", "bad escape"},
        {"\"\\u12g4\"", "bad escape"},
        {"\"\\ud83d\"", "half a surrogate pair"},
        {"\"\\ude00\\ud83d\"", "half a surrogate pair"},
        {"\"\\ud83d\\u0041\"", "half a surrogate pair"},
        {"\"\xC0\x80\"", "not valid UTF-8 at byte 1"},
        {"\"\xED\xA0\x80\"", "not valid UTF-8"},
        {"{\"a\":\"b", "it is cut short at byte 7"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_ERR(check(cases[i][0]), ERR_MALFORMED, cases[i][1]);
    }
}

TEST(json_refuses_every_prefix_of_a_document) {
    struct slice whole = SLICE("{\"k\\u00e9y\":[-1.5e3,true,null,\"\\ud83d\\ude00\xC3\xA9\"],\"b\":{}}");
    for (size_t len = 1; len < whole.len; len++) {
        EXPECT_ERR(json_check(slice_new(whole.data, len), unit_err), ERR_MALFORMED, "not valid JSON");
    }
    EXPECT_OK(json_check(whole, unit_err));
}

TEST(json_judges_each_byte_alike_wherever_it_lies_in_a_word) {
    for (size_t place = 1; place <= 16; place++) {
        for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
            uint8_t text[] = "\"xxxxxxxxxxxxxxxxxxxx\"";
            text[place] = (uint8_t)byte;
            bool is_plain = byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
            assert_int_equal(failed(json_check(slice_new(text, sizeof text - 1), unit_err)), !is_plain);
        }
    }
}

static result check_nested(size_t depth) {
    DEFER(buf_free) struct buf text = buf_with_limit(KIB);
    put_repeated(&text, '[', depth);
    put_repeated(&text, ']', depth);
    return json_check(buf_slice(&text), unit_err);
}

TEST(json_refuses_nesting_above_the_limit) {
    EXPECT_OK(check_nested(JSON_DEPTH_MAX));
    EXPECT_ERR(check_nested(JSON_DEPTH_MAX + 1), ERR_MALFORMED, "nests more than 64 deep");
}

TEST(json_refuses_a_number_above_the_length_limit) {
    DEFER(buf_free) struct buf text = buf_with_limit(KIB);
    buf_put_text(&text, "0.");
    put_repeated(&text, '1', JSON_NUMBER_MAX_BYTES - text.len);
    EXPECT_OK(json_check(buf_slice(&text), unit_err));
    buf_put_u8(&text, '1');
    EXPECT_ERR(json_check(buf_slice(&text), unit_err), ERR_MALFORMED, "more than 512 characters");
}

TEST(json_counts_elements_without_moving_the_reader) {
    struct json_reader reader;
    size_t count = 0;
    bool found = false;
    struct slice number;
    EXPECT_OK(json_reader_new(SLICE("[12,[3,4],\",]\",{\"a\":[]}]"), &reader, unit_err));
    EXPECT_OK(json_enter(&reader, unit_err));
    EXPECT_OK(json_count_elements(reader, &count, unit_err));
    assert_int_equal(count, 4);
    EXPECT_OK(json_next_element(&reader, &found, unit_err));
    EXPECT_OK(json_take_number(&reader, &number, unit_err));
    EXPECT_SLICE(number, "12");
}

TEST(json_compares_strings_with_their_escapes_undone) {
    struct json_string string = string_in(SLICE("\"\\u0061\\/\\b\\f\\uD83D\\ude00\""));
    assert_true(json_string_equals(string, SLICE("a/\b\f\xF0\x9F\x98\x80")));
    assert_false(json_string_equals(string, SLICE("a/\b\f\xF0\x9F\x98\x81")));
    assert_false(json_string_equals(string, SLICE("a/\b\f")));
}

TEST(json_strings_come_back_whole_in_pieces_of_any_size) {
    static const uint32_t bounds[] = {0x20, 0x80, 0x80, 0x80, 0x800, 0xD800, 0x110000};
    for (int round = 0; round < 500; round++) {
        DEFER(buf_free) struct buf text = buf_with_limit(KIB);
        DEFER(buf_free) struct buf document = buf_with_limit(KIB);
        DEFER(buf_free) struct buf decoded = buf_with_limit(KIB);
        uint8_t room[24];
        for (uint64_t left = unit_random(100); left; left--) {
            uint32_t scalar = (uint32_t)unit_random(bounds[unit_random(COUNT_OF(bounds))]);
            buf_put(&text, slice_new(room, unicode_is_scalar(scalar) ? utf8_encode(scalar, room) : 0));
        }
        json_string(&document, buf_slice(&text));
        struct json_string string = string_in(buf_slice(&document));
        assert_int_equal(string.len, text.len);
        while (string.len) {
            struct slice piece = json_string_take(&string, room, UTF8_MAX_BYTES + unit_random(20));
            assert_true(piece.len > 0 && utf8_is_valid(piece));
            buf_put(&decoded, piece);
        }
        assert_true(slice_equal(buf_slice(&decoded), buf_slice(&text)));
    }
}

struct checking {
    struct slice document;
    result outcome;
};

static void check_in_task(void *argument) {
    struct checking *checking = argument;
    checking->outcome = json_check(checking->document, unit_err);
}

static uint64_t stopped_clock(void) {
    return 1;
}

TEST(json_gives_way_and_can_be_cancelled_inside_any_long_run) {
    static const char *const runs[][2] = {{"", " "},     {"[", "\n"}, {"\"", "x"},
                                          {"\"", "\\n"}, {"[", "0,"}, {"{\"", "k"}};
    scheduler_init(stopped_clock);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        DEFER(buf_free) struct buf text = buf_with_limit(4 * MIB);
        for (buf_put_text(&text, runs[i][0]); text.len < 2 * MIB;) {
            buf_put_text(&text, runs[i][1]);
        }
        struct checking checking = {buf_slice(&text)};
        struct task *task = NULL;
        EXPECT_OK(task_spawn(share_root(), check_in_task, &checking, &task, unit_err));
        assert_true(scheduler_run_slice());
        assert_int_equal(scheduler_task_count(), 1);
        task_cancel(task);
        assert_true(scheduler_run_slice());
        assert_int_equal(checking.outcome.code, ERR_CANCELLED);
    }
}
