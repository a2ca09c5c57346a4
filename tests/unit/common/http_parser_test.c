#include "wire/http_parser.h"

#include "unit.h"

#define POST "POST / HTTP/1.1\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"

static struct http_parser parser;
// The events so far, as "TARGET[BODY]" for each request and "STATUS[BODY]" for each response.
static struct buf seen = {.limit = MIB};

static void note(struct http_event event) {
    if (event.kind == HTTP_GOT_HEAD && parser.head.method) {
        buf_put(&seen, parser.head.target);
    } else if (event.kind == HTTP_GOT_HEAD) {
        buf_put_decimal(&seen, parser.head.status);
    }
    buf_put_text(&seen, event.kind == HTTP_GOT_HEAD ? "[" : "");
    buf_put(&seen, event.body);
    if (event.kind == HTTP_GOT_END) {
        buf_put_text(&seen, "]");
        http_parser_next(&parser);
    }
}

static result feed(struct slice stream, size_t step_bytes) {
    while (stream.len) {
        struct slice step = slice_take_up_to(&stream, step_bytes);
        struct http_event event = {0};
        do {
            TRY(http_parser_feed(&parser, &step, &event, unit_err));
            note(event);
        } while (event.kind != HTTP_NEED_INPUT);
    }
    return OK;
}

static void start(void (*init)(struct http_parser *)) {
    http_parser_free(&parser);
    init(&parser);
    buf_clear(&seen);
}

static void expect_however_cut(void (*init)(struct http_parser *), const char *stream, const char *expected) {
    for (size_t step_bytes = 1; step_bytes <= strlen(stream); step_bytes++) {
        start(init);
        EXPECT_OK(feed(slice_from_text(stream), step_bytes));
        EXPECT_SLICE(buf_slice(&seen), expected);
    }
}

static result feed_request(const char *text) {
    start(http_parser_init_request);
    return feed(slice_from_text(text), SIZE_MAX);
}

static result feed_repeated(const char *before, const char *repeated, size_t count, const char *after) {
    TRY(feed_request(before));
    for (; count; count--) {
        TRY(feed(slice_from_text(repeated), SIZE_MAX));
    }
    return feed(slice_from_text(after), SIZE_MAX);
}

TEST(http_parser_frames_pipelined_requests_however_they_are_cut) {
    expect_however_cut(http_parser_init_request,
                       "GET /a?b=c HTTP/1.1\r\nHost: x\r\n\r\n"
                       "PUT /sized HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello"
                       "POST /chunks HTTP/1.1\r\n" CHUNKED "\r\n2;x=y\r\nab\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\n"
                       "POST /empty HTTP/1.1\r\nContent-Length: 0\r\n\r\n",
                       "/a?b=c[]/sized[hello]/chunks[ab0123456789]/empty[]");
}

TEST(http_parser_frames_the_body_of_a_request_to_upgrade) {
    expect_however_cut(http_parser_init_request,
                       POST "Connection: upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\nhi" POST "\r\n",
                       "/[hi]/[]");
}

TEST(http_parser_gives_no_body_to_responses_that_cannot_have_one) {
    expect_however_cut(http_parser_init_response,
                       "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n"
                       "HTTP/1.1 204 None\r\n" CHUNKED "\r\nHTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n"
                       "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
                       "100[]103[]204[]304[]200[ok]");
    start(http_parser_init_response);
    parser.answers_head = true;
    EXPECT_OK(feed(SLICE("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"), SIZE_MAX));
    EXPECT_SLICE(buf_slice(&seen), "200[]");
}

TEST(http_parser_says_when_only_the_close_ends_a_body) {
    expect_however_cut(http_parser_init_response, "HTTP/1.1 200 OK\r\n\r\nso far", "200[so far");
    assert_true(parser.head.ends_at_close);
    assert_false(parser.head.keeps_alive);
}

TEST(http_parser_finds_headers_in_any_case_and_drops_trailers) {
    expect_however_cut(http_parser_init_request,
                       POST "Empty:\r\nX-Tag: \t a:b \r\nx-tag: c\r\n" CHUNKED "\r\n0\r\nX-Tag: late\r\n", "/[");
    struct slice value;
    assert_int_equal(http_head_find(&parser.head, "X-TAG", &value), 2);
    EXPECT_SLICE(value, "a:b");
    assert_int_equal(http_head_find(&parser.head, "empty", &value), 1);
    EXPECT_SLICE(value, "");
    assert_int_equal(http_head_find(&parser.head, "x", &value), 0);
    assert_string_equal(parser.head.method, "POST");
    assert_true(parser.head.is_chunked && parser.head.keeps_alive && !parser.head.has_length);
}

TEST(http_parser_refuses_framing_that_a_proxy_could_read_differently) {
    const char *ambiguous[] = {
        POST "Content-Length: 1\r\n" CHUNKED "\r\n",
        POST CHUNKED "Content-Length: 1\r\n\r\n",
        POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
        POST "Content-Length: +1\r\n\r\n",
        POST "Content-Length: 18446744073709551616\r\n\r\n",
        POST "Content-Length : 1\r\n\r\n",
        POST ":Content-Length: 1\r\n\r\n",
        POST ": b\r\n\r\n",
        POST CHUNKED "\r\n0\r\n: b\r\n\r\n",
        POST "A: b\nContent-Length: 1\r\n\r\n",
        POST "A: b\rContent-Length: 1\r\n\r\n",
        POST CHUNKED "\r\n1\r\nab\r\n",
        POST CHUNKED "\r\n10000000000000000\r\n",
        "POST / HTTP/1.0\r\n" CHUNKED "\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(ambiguous); i++) {
        EXPECT_ERR(feed_request(ambiguous[i]), ERR_MALFORMED, "");
    }
}

TEST(http_parser_refuses_other_codings_and_versions) {
    EXPECT_ERR(feed_request(POST "Transfer-Encoding: gzip, chunked\r\n\r\n"), ERR_UNSUPPORTED, "Transfer-Encoding");
    EXPECT_ERR(feed_request("GET / HTTP/2.0\r\n\r\n"), ERR_UNSUPPORTED, "HTTP/1.1");
}

TEST(http_parser_limits_the_head_and_its_headers) {
    size_t room = HTTP_HEAD_MAX_BYTES - strlen(POST "A: \r\n\r\n");
    EXPECT_OK(feed_repeated(POST "A: ", "x", room, "\r\n\r\n"));
    EXPECT_ERR(feed_repeated(POST "A: ", "x", room + 1, "\r\n\r\n"), ERR_LIMIT, "the head is larger");
    EXPECT_ERR(feed_repeated("", "\r\n", HTTP_HEAD_MAX_BYTES, ""), ERR_LIMIT, "the head is larger");
    EXPECT_OK(feed_repeated(POST, "A: b\r\n", HTTP_HEADERS_MAX, "\r\n"));
    EXPECT_ERR(feed_repeated(POST, "A: b\r\n", HTTP_HEADERS_MAX + 1, "\r\n"), ERR_LIMIT, "more headers");
}

TEST(http_parser_limits_chunk_extensions_but_not_the_number_of_chunks) {
    EXPECT_ERR(feed_repeated(POST CHUNKED "\r\n1;", "x", HTTP_HEAD_MAX_BYTES, ""), ERR_LIMIT, "chunk extensions");
    EXPECT_OK(feed_repeated(POST CHUNKED "\r\n", "1\r\nx\r\n", HTTP_HEAD_MAX_BYTES, "0\r\n\r\n"));
    assert_int_equal(seen.len, HTTP_HEAD_MAX_BYTES + strlen("/[]"));
}

TEST(http_headers_that_we_write_cannot_hold_a_line_break) {
    assert_true(http_is_token(SLICE("X-Tag_1.~")));
    assert_false(http_is_token(SLICE("")) || http_is_token(SLICE("a:b")) || http_is_token(SLICE("a\nb")));
    assert_true(http_is_field_value(SLICE("a\tb é")));
    assert_false(http_is_field_value(SLICE("a\rb")) || http_is_field_value(SLICE("a\nb")));
    assert_false(http_is_field_value(SLICE("a\0b")));
}
