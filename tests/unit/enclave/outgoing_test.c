#include "enclave/egress/outgoing.h"
#include "unit.h"
#include "wire/http_parser.h"

static struct outgoing begin(const char *method, const char *url, const uint64_t *body_len) {
    struct outgoing request = {0};
    EXPECT_OK(outgoing_begin(&request, method, slice_from_text(url), body_len, unit_err));
    return request;
}

static result add(struct outgoing *request, const char *name, const char *value) {
    return outgoing_add_header(request, slice_from_text(name), slice_from_text(value), unit_err);
}

static void expect_head(struct outgoing *request, const char *head) {
    EXPECT_OK(outgoing_end(request, unit_err));
    EXPECT_SLICE(buf_slice(&request->head), head);
}

TEST(outgoing_puts_the_guests_headers_between_host_and_length) {
    DEFER(outgoing_free) struct outgoing request = begin("PUT", "https://A.test:8443//b?c#d", &(uint64_t){3});
    EXPECT_OK(add(&request, "x-Two", "2"));
    EXPECT_OK(add(&request, "X-One", ""));
    expect_head(&request,
                "PUT //b?c HTTP/1.1\r\nHost: a.test:8443\r\nx-Two: 2\r\nX-One: \r\nContent-Length: 3\r\n\r\n");
}

TEST(outgoing_gives_a_length_without_a_body_only_where_servers_need_one) {
    DEFER(outgoing_free) struct outgoing get = begin("GET", "https://a.test:443", NULL);
    expect_head(&get, "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n");
    DEFER(outgoing_free) struct outgoing post = begin("POST", "https://a.test?q", NULL);
    expect_head(&post, "POST /?q HTTP/1.1\r\nHost: a.test\r\nContent-Length: 0\r\n\r\n");
}

TEST(outgoing_writes_a_true_host_and_length_once) {
    DEFER(outgoing_free) struct outgoing request = begin("POST", "https://a.test:8443/", &(uint64_t){3});
    EXPECT_OK(add(&request, "HOST", "A.test"));
    EXPECT_OK(add(&request, "content-length", " 3"));
    expect_head(&request, "POST / HTTP/1.1\r\nHost: a.test:8443\r\nContent-Length: 3\r\n\r\n");
}

TEST(outgoing_refuses_headers_that_could_smuggle_a_request) {
    DEFER(outgoing_free) struct outgoing request = begin("POST", "https://a.test/", &(uint64_t){3});
    EXPECT_ERR(add(&request, "Host", "b.test"), ERR_MALFORMED, "Host header differs");
    EXPECT_ERR(add(&request, "Host", "a.test:1"), ERR_MALFORMED, "Host header differs");
    EXPECT_ERR(add(&request, "Content-Length", "3, 0"), ERR_MALFORMED, "length of 3 bytes");
    EXPECT_ERR(add(&request, "Content-Length ", "0"), ERR_MALFORMED, "header name");
    EXPECT_ERR(add(&request, "transfer-ENCODING", "chunked"), ERR_UNSUPPORTED, "Transfer-Encoding");
    EXPECT_ERR(add(&request, "Upgrade", "h2c"), ERR_UNSUPPORTED, "Upgrade");
    EXPECT_ERR(add(&request, "", "x"), ERR_MALFORMED, "header name");
    EXPECT_ERR(outgoing_add_header(&request, SLICE("A"), SLICE("b\0c"), unit_err), ERR_MALFORMED, "control character");
    expect_head(&request, "POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 3\r\n\r\n");
}

TEST(outgoing_is_the_last_on_its_connection_when_it_asks_to_close) {
    DEFER(outgoing_free) struct outgoing request = begin("GET", "https://a.test/", NULL);
    EXPECT_OK(add(&request, "Connection", "Keep-Alive"));
    assert_false(request.is_last);
    EXPECT_OK(add(&request, "Connection", "TE, close"));
    assert_true(request.is_last);
}

TEST(outgoing_refuses_more_headers_than_the_limit) {
    DEFER(outgoing_free) struct outgoing request = begin("GET", "https://a.test/", NULL);
    for (int i = 0; i < HTTP_HEADERS_MAX; i++) {
        EXPECT_OK(add(&request, "A", "b"));
    }
    EXPECT_ERR(add(&request, "A", "b"), ERR_LIMIT, "limit of 128");
}

TEST(outgoing_refuses_a_head_over_the_limit) {
    static char value[HTTP_HEAD_MAX_BYTES / 2];
    memset(value, 'x', sizeof value - 1);
    DEFER(outgoing_free) struct outgoing request = begin("GET", "https://a.test/", NULL);
    EXPECT_OK(add(&request, "A", value));
    EXPECT_OK(add(&request, "B", value));
    EXPECT_ERR(outgoing_end(&request, unit_err), ERR_LIMIT, "32768");
}
