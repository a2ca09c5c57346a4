#include "enclave/clock/nts_records.h"

#include "unit.h"

#define PROTOCOL "\x80\x01\x00\x02\x00\x00"
#define ALGORITHM "\x80\x04\x00\x02\x00\x0F"
#define COOKIE "\x00\x05\x00\x04yumm"
#define GOOD PROTOCOL ALGORITHM COOKIE
#define END "\x80\x00\x00\x00"

static struct nts_session session;

static result parse(struct slice response) {
    session = (struct nts_session){0};
    return nts_records_parse(response, &(struct authority){.host = "time.test", .port = 4460}, &session, unit_err);
}

TEST(nts_records_default_to_the_same_host) {
    EXPECT_OK(parse(SLICE(GOOD "\x40\x00\x00\x01?" END)));
    assert_string_equal(session.ntp_server.host, "time.test");
    assert_int_equal(session.ntp_server.port, 123);
    EXPECT_SLICE(slice_new(session.cookies[0].bytes, session.cookies[0].len), "yumm");
}

TEST(nts_records_may_name_another_host_and_port) {
    EXPECT_OK(parse(SLICE(GOOD "\x80\x07\x00\x02\x10\x01\x80\x06\x00\x03::1" END)));
    assert_string_equal(session.ntp_server.host, "::1");
    assert_int_equal(session.ntp_server.port, 0x1001);
}

TEST(nts_records_keep_eight_cookies_of_more) {
    EXPECT_OK(parse(SLICE(GOOD COOKIE COOKIE COOKIE COOKIE COOKIE COOKIE COOKIE COOKIE COOKIE END)));
    assert_int_equal(session.cookie_count, NTS_COOKIES_MAX);
}

TEST(nts_records_are_complete_only_with_their_end) {
    struct slice whole = SLICE(GOOD END);
    assert_true(nts_records_are_complete(whole));
    for (size_t len = 0; len < whole.len; len++) {
        assert_false(nts_records_are_complete(slice_new(whole.data, len)));
        EXPECT_ERR(parse(slice_new(whole.data, len)), ERR_MALFORMED, "cut short");
    }
}

TEST(nts_records_refuse_what_we_cannot_use) {
    EXPECT_ERR(parse(SLICE("\x80\x02\x00\x02\x00\x01" END)), ERR_DENIED, "code 1");
    EXPECT_ERR(parse(SLICE(GOOD "\x80\x03\x00\x02\x00\x09" END)), ERR_DENIED, "code 9");
    EXPECT_ERR(parse(SLICE("\x80\x01\x00\x00" END)), ERR_UNSUPPORTED, "NTPv4");
    EXPECT_ERR(parse(SLICE(PROTOCOL "\x80\x04\x00\x02\x00\x1E" COOKIE END)), ERR_UNSUPPORTED, "AES-SIV");
    EXPECT_ERR(parse(SLICE(GOOD "\xC0\x00\x00\x00" END)), ERR_UNSUPPORTED, "critical");
    EXPECT_ERR(parse(SLICE(GOOD PROTOCOL END)), ERR_MALFORMED, "repeats");
    EXPECT_ERR(parse(SLICE(PROTOCOL ALGORITHM END)), ERR_MALFORMED, "lacks");
    EXPECT_ERR(parse(SLICE(GOOD "\x00\x05\x00\x00" END)), ERR_LIMIT, "cookie");
    EXPECT_ERR(parse(SLICE(GOOD "\x80\x07\x00\x02\x00\x00" END)), ERR_MALFORMED, "port");
    EXPECT_ERR(parse(SLICE(GOOD "\x80\x06\x00\x03x y" END)), ERR_MALFORMED, "name");
    EXPECT_ERR(parse(SLICE(GOOD END "?")), ERR_MALFORMED, "stray");
}
