#include "enclave/egress/host_list.h"
#include "unit.h"

#include <stdio.h>

static bool list_matches(const struct host_list *list, const char *destination) {
    struct authority authority;
    EXPECT_OK(authority_parse(slice_from_text(destination), &authority, unit_err));
    return host_list_matches(list, &authority);
}

static bool matches(const char *pattern, const char *destination) {
    DEFER(host_list_free) struct host_list list = {0};
    EXPECT_OK(host_list_add_pattern(&list, slice_from_text(pattern), unit_err));
    return list_matches(&list, destination);
}

TEST(host_list_matches_nothing_when_empty) {
    assert_false(list_matches(&(struct host_list){0}, "example.com:443"));
}

TEST(host_list_matches_a_whole_name_in_any_spelling) {
    assert_true(matches("Example.COM.", "example.com:443"));
    assert_true(matches("example.com", "EXAMPLE.com.:8443"));
    assert_false(matches("example.com", "www.example.com:443"));
    assert_false(matches("example.com", "example.com.other.test:443"));
    assert_false(matches("example.com", "example.co:443"));
}

TEST(host_list_matches_only_the_port_given) {
    assert_true(matches("example.com:443", "example.com:443"));
    assert_false(matches("example.com:443", "example.com:4430"));
    assert_true(matches("*:443", "192.0.2.1:443"));
    assert_false(matches("*:443", "example.com:8443"));
    assert_false(matches("*.example.com:443", "a.example.com:8443"));
}

TEST(host_list_matches_a_wildcard_below_its_domain_only) {
    assert_true(matches("*.example.com", "a.example.com:443"));
    assert_true(matches("*.example.com", "a.b.example.com:443"));
    assert_false(matches("*.example.com", "example.com:443"));
    assert_false(matches("*.example.com", "notexample.com:443"));
    assert_false(matches("*.example.com", "com:443"));
    assert_false(matches("*.2.1", "192.0.2.1:443"));
    assert_true(matches("*", "[2001:db8::1]:1"));
}

TEST(host_list_takes_no_part_of_an_ipv6_address_for_a_port) {
    assert_true(matches("[2001:DB8:0::443]", "[2001:db8::443]:80"));
    assert_false(matches("[2001:db8::443]", "[2001:db8::]:443"));
    assert_true(matches("[2001:db8::1]:443", "[2001:db8::1]:443"));
    assert_false(matches("[2001:db8::1]:443", "[2001:db8::1]:80"));
}

TEST(host_list_refuses_a_bad_pattern_and_quotes_it) {
    static const char *const cases[][2] = {
        {"", "'' is not a host pattern: the host is missing"},
        {"https://example.com", "'https://example.com' is not a host pattern: leave out the scheme"},
        {"a.*.com", "stands alone, or first"},
        {"*example.com", "stands alone, or first"},
        {"*.", "missing"},
        {"*.192.0.2.1", "no wildcard"},
        {"*:0", "port"},
        {"example.com:65536", "port"},
        {"2001:db8::1", "brackets"},
        {"a.test\n*", "host pattern"},
    };
    DEFER(host_list_free) struct host_list list = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_ERR(host_list_add_pattern(&list, slice_from_text(cases[i][0]), unit_err), ERR_MALFORMED, cases[i][1]);
    }
    assert_int_equal(list.count, 0);
}

TEST(host_list_takes_an_exact_destination_only_with_a_port_and_no_wildcard) {
    DEFER(host_list_free) struct host_list list = {0};
    EXPECT_ERR(host_list_add_exact(&list, SLICE("db.internal"), unit_err), ERR_MALFORMED, "port is missing");
    EXPECT_ERR(host_list_add_exact(&list, SLICE("*:443"), unit_err), ERR_MALFORMED, "'*:443' is not HOST:PORT");
    EXPECT_ERR(host_list_add_exact(&list, SLICE("*.internal:443"), unit_err), ERR_MALFORMED, "HOST:PORT");
    EXPECT_OK(host_list_add_exact(&list, SLICE("db.internal:443"), unit_err));
    assert_true(list_matches(&list, "db.internal:443"));
    assert_false(list_matches(&list, "db.internal:444"));
}

TEST(host_list_writes_each_pattern_once_in_its_one_spelling) {
    static const char *const patterns[] = {"A.test.:443", "a.test:0443", "*.B.test", "*", "*:8", "[0::1]:1"};
    DEFER(host_list_free) struct host_list list = {0};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        EXPECT_OK(host_list_add_pattern(&list, slice_from_text(patterns[i]), unit_err));
    }
    DEFER(buf_free) struct buf json = buf_with_limit(KIB);
    host_list_put_json(&list, &json);
    EXPECT_SLICE(buf_slice(&json), "[\"a.test:443\",\"*.b.test\",\"*\",\"*:8\",\"[::1]:1\"]");
}

TEST(host_list_holds_the_longest_patterns_up_to_its_limit) {
    DEFER(host_list_free) struct host_list list = {0};
    char pattern[2 * URL_HOST_MAX_BYTES];
    for (int i = 0; i < HOST_LIST_MAX; i++) {
        (void)snprintf(pattern, sizeof pattern, "*.%0*d:65535", URL_HOST_MAX_BYTES, i);
        EXPECT_OK(host_list_add_pattern(&list, slice_from_text(pattern), unit_err));
    }
    EXPECT_ERR(host_list_add_pattern(&list, SLICE("more.test"), unit_err), ERR_LIMIT, "limit of 64");
}
