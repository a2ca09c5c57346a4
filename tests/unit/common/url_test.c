#include "wire/url.h"

#include "unit.h"

TEST(url_gives_each_host_one_spelling) {
    const struct {
        const char *text;
        const char *host;
        uint16_t port;
        bool is_address;
        const char *target;
        const char *host_header;
    } cases[] = {
        {"https://Example.COM", "example.com", 443, false, "", "example.com"},
        {"https://example.com.:8443/a/b?c#d", "example.com", 8443, false, "/a/b?c", "example.com:8443"},
        {"https://a_b-c.example:443?q=/@", "a_b-c.example", 443, false, "?q=/@", "a_b-c.example"},
        {"https://example.com#@other.example", "example.com", 443, false, "", "example.com"},
        {"https://127.0.0.1:1/", "127.0.0.1", 1, true, "/", "127.0.0.1:1"},
        {"https://[0:0::0001]:65535/", "::1", 65535, true, "/", "[::1]:65535"},
        {"https://[2001:DB8::A]", "2001:db8::a", 443, true, "", "[2001:db8::a]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct url url;
        EXPECT_OK(url_parse(slice_from_text(cases[i].text), &url, unit_err));
        assert_string_equal(url.authority.host, cases[i].host);
        assert_int_equal(url.authority.port, cases[i].port);
        assert_int_equal(url.authority.is_address, cases[i].is_address);
        EXPECT_SLICE(url.target, cases[i].target);
        DEFER(buf_free) struct buf header = buf_with_limit(KIB);
        authority_put(&header, &url.authority);
        EXPECT_SLICE(buf_slice(&header), cases[i].host_header);
    }
}

TEST(url_is_refused_with_the_cause) {
    const struct {
        const char *text;
        enum err_code code;
        const char *words;
    } cases[] = {
        {"http://example.com", ERR_UNSUPPORTED, "only https://"},
        {"https://user:word@example.com", ERR_UNSUPPORTED, "user info"},
        {"https://example.com/\r\nHost: other", ERR_MALFORMED, "CR, LF"},
        {"https://example.com/a b", ERR_MALFORMED, "space"},
        {"https:///path", ERR_MALFORMED, "host is missing"},
        {"https://a..example", ERR_MALFORMED, "not a valid host name"},
        {"https://a.example\\b.example", ERR_MALFORMED, "not a valid host name"},
        {"https://bücher.example", ERR_MALFORMED, "xn--"},
        {"https://example.com:0", ERR_MALFORMED, "port"},
        {"https://example.com:65536", ERR_MALFORMED, "port"},
        {"https://::1/", ERR_MALFORMED, "needs brackets"},
        {"https://[::1", ERR_MALFORMED, "IPv6"},
        {"https://[::1]x", ERR_MALFORMED, "IPv6"},
        {"https://[::1%25lo]", ERR_MALFORMED, "IPv6"},
        {"https://[127.0.0.1]", ERR_MALFORMED, "IPv6"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct url url;
        EXPECT_ERR(url_parse(slice_from_text(cases[i].text), &url, unit_err), cases[i].code, cases[i].words);
    }
}

TEST(url_and_its_host_have_limits) {
    char text[URL_MAX_BYTES + 1] = "https://a/";
    memset(text + strlen(text), 'x', sizeof text - strlen(text));
    struct url url;
    EXPECT_OK(url_parse(slice_new(text, URL_MAX_BYTES), &url, unit_err));
    EXPECT_ERR(url_parse(SLICE_OF(text), &url, unit_err), ERR_LIMIT, "the URL is longer");
    const char *name = text + strlen("https://a/");
    EXPECT_OK(authority_parse(slice_new(name, URL_HOST_MAX_BYTES), &url.authority, unit_err));
    EXPECT_ERR(authority_parse(slice_new(name, URL_HOST_MAX_BYTES + 1), &url.authority, unit_err), ERR_LIMIT, "host");
}

TEST(url_decodes_every_byte_that_it_encodes) {
    char all[256] = "";
    for (int byte = 1; byte < 256; byte++) {
        all[byte - 1] = (char)byte;
    }
    DEFER(buf_free) struct buf encoded = buf_with_limit(KIB);
    url_put_encoded(&encoded, slice_from_text(all), "");
    char decoded[sizeof all];
    assert_true(url_decode(buf_slice(&encoded), decoded, sizeof decoded));
    assert_string_equal(decoded, all);
    assert_false(url_decode(buf_slice(&encoded), decoded, sizeof decoded - 1));
    buf_clear(&encoded);
    url_put_encoded(&encoded, SLICE("a:b/c?d&e #%é"), ":");
    EXPECT_SLICE(buf_slice(&encoded), "a:b%2Fc%3Fd%26e%20%23%25%C3%A9");
}

TEST(url_decode_refuses_a_bad_escape_and_a_nul) {
    const char *refused[] = {"%", "a%4", "%zz", "a%00b"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        char decoded[8];
        assert_false(url_decode(slice_from_text(refused[i]), decoded, sizeof decoded));
    }
}
