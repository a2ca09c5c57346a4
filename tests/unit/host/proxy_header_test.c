#include "host/proxy_header.h"

#include "unit.h"

#define V2 "\r\n\r\n\0\r\nQUIT\n"

static struct proxy_header header;

static const struct slice samples[] = {
    {(const uint8_t *)"PROXY TCP4 192.0.2.1 192.0.2.2 65535 443\r\n", 42},
    {(const uint8_t *)V2 "\x21\x11\x00\x0c\xc0\x00\x02\x01\xc0\x00\x02\x02\xff\xff\x01\xbb", 28},
};

TEST(proxy_header_needs_more_until_its_last_byte) {
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        for (size_t len = 0; len <= samples[i].len; len++) {
            EXPECT_OK(proxy_header_parse(slice_new(samples[i].data, len), &header, unit_err));
            assert_int_equal(header.len, len == samples[i].len ? len : 0);
        }
        assert_string_equal(address_format(&header.client).text, "192.0.2.1:65535");
    }
}

TEST(proxy_header_refuses_what_the_specification_does) {
    static const char *const lines[] = {
        "PROXY TCP4 192.0.2.1 192.0.2.2 65536 443\r\n",
        "PROXY TCP4 192.0.2.1 192.0.2.2 1 443\n",
        "PROXY TCP4 ::1 ::1 1 443\r\n",
        "PROXY TCP6 192.0.2.1 192.0.2.2 1 443\r\n",
        "PROXY TCP4 192.0.2.1 192.0.2.2 1 443 \r\n",
        "PROXY UDP4 192.0.2.1 192.0.2.2 1 443\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        EXPECT_ERR(proxy_header_parse(slice_from_text(lines[i]), &header, unit_err), ERR_MALFORMED, "malformed");
    }
    EXPECT_ERR(proxy_header_parse(SLICE(V2 "\x31\x11\0\0"), &header, unit_err), ERR_MALFORMED, "version");
    EXPECT_ERR(proxy_header_parse(SLICE(V2 "\x21\x11\0\1x"), &header, unit_err), ERR_MALFORMED, "addresses");
    EXPECT_ERR(proxy_header_parse(SLICE(V2 "\x21\x41\0\0"), &header, unit_err), ERR_MALFORMED, "addresses");
}

TEST(proxy_header_line_has_a_limit) {
    char line[108] = "PROXY UNKNOWN";
    memset(line + strlen(line), ' ', sizeof line - strlen(line));
    EXPECT_ERR(proxy_header_parse(SLICE_OF(line), &header, unit_err), ERR_LIMIT, "107 bytes");
    line[105] = '\r';
    line[106] = '\n';
    EXPECT_OK(proxy_header_parse(SLICE_OF(line), &header, unit_err));
    assert_int_equal(header.len, 107);
}

// The lobby takes `len` bytes from the socket on its word.
TEST(proxy_header_never_claims_more_than_it_was_given) {
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[64] = {0};
        struct slice sample = samples[unit_random(COUNT_OF(samples))];
        memcpy(bytes, sample.data, sample.len);
        bytes[unit_random(sample.len)] = (uint8_t)unit_random(256);
        size_t len = unit_random(sizeof bytes + 1);
        assert_true(failed(proxy_header_parse(slice_new(bytes, len), &header, unit_err)) || header.len <= len);
    }
}
