// These addresses are only classified. Nothing here opens a socket.
#include "host/address.h"

#include "unit.h"

static void expect_all(const char *list, bool is_public) {
    for (struct slice rest = slice_from_text(list); rest.len;) {
        struct slice ip = slice_take_field(&rest, ' ');
        struct address address;
        assert_true(address_from_ip(ip, &address));
        if (address_is_public(&address) != is_public) {
            fail_msg("%s should %sbe public", PRINTABLE(ip), is_public ? "" : "not ");
        }
    }
}

TEST(address_is_not_public_at_either_end_of_a_private_range) {
    expect_all("0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.0 127.255.255.255 "
               "169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255",
               false);
}

TEST(address_is_not_public_when_reserved_or_multicast) {
    expect_all("168.63.129.16 192.0.0.255 192.0.2.1 192.88.99.1 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 "
               "224.0.0.0 240.0.0.1 255.255.255.255",
               false);
}

TEST(address_is_public_just_outside_each_range) {
    expect_all("1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 168.63.129.17 "
               "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 192.169.0.0 "
               "198.17.255.255 198.20.0.0 223.255.255.255 2001:200:: 2001:db9:: 2003:: 3fff:1000::",
               true);
}

TEST(address_is_not_public_for_local_ipv6) {
    expect_all(":: ::1 100::1 1fff:ffff:: 2001:db8::1 3fff:fff::1 4000:: fc00::1 fdff::1 fe80::1 fec0::1 ff02::1",
               false);
}

TEST(address_is_not_public_when_ipv6_wraps_ipv4) {
    expect_all("::ffff:127.0.0.1 ::ffff:a00:1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001:0:a00:1::",
               false);
}

TEST(address_takes_ipv4_only_as_four_decimal_numbers) {
    const char *refused[] = {"127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "127.0.0.256", "[::1]", "::1%lo", ""};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct address address;
        assert_false(address_from_ip(slice_from_text(refused[i]), &address));
    }
}

TEST(address_parses_what_an_operator_types) {
    const char *cases[][3] = {
        {"127.0.0.1:8443", "127.0.0.1:8443", "127.0.0.1:8443"},
        {"LocalHost:0", "127.0.0.1:0", "127.0.0.1:0"},
        {"0.0.0.0:443", "0.0.0.0:443", "127.0.0.1:443"},
        {"[0::0]:65535", "[::]:65535", "[::1]:65535"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        EXPECT_OK(address_parse(slice_from_text(cases[i][0]), &address, unit_err));
        assert_string_equal(address_format(&address).text, cases[i][1]);
        address = address_for_local_clients(address);
        assert_string_equal(address_format(&address).text, cases[i][2]);
    }
}

TEST(address_parse_shows_the_form_that_it_wants) {
    const char *refused[] = {"8443", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "::1:8443", "[127.0.0.1]:1", "a:1"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct address address;
        EXPECT_ERR(address_parse(slice_from_text(refused[i]), &address, unit_err), ERR_MALFORMED, "127.0.0.1:8443");
    }
}
