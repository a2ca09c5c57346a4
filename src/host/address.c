#include "host/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

struct prefix {
    uint8_t bytes[16];
    unsigned bits;
};

// From IANA's special-purpose address registries (RFC 6890).
static const struct prefix special_v4[] = {
    {{0}, 8},                  // this network; Linux takes 0.0.0.0 for loopback
    {{10}, 8},                 // private
    {{100, 64}, 10},           // carrier-grade NAT
    {{127}, 8},                // loopback
    {{168, 63, 129, 16}, 32},  // public on paper, but inside Azure it is the machine's own agent endpoint
    {{169, 254}, 16},          // link-local, with most clouds' metadata services
    {{172, 16}, 12},           // private
    {{192, 0, 0}, 24},         // protocol assignments
    {{192, 0, 2}, 24},         // documentation
    {{192, 88, 99}, 24},       // 6to4 relays
    {{192, 168}, 16},          // private
    {{198, 18}, 15},           // benchmarking
    {{198, 51, 100}, 24},      // documentation
    {{203, 0, 113}, 24},       // documentation
    {{224}, 3},                // multicast, reserved and broadcast
};

// All that is public lies here. That leaves out loopback, unique-local, link-local and multicast addresses, and the
// IPv4-mapped, IPv4-compatible and NAT64 ones, through which a private IPv4 address could be reached.
static const struct prefix global_v6 = {{0x20}, 3};

static const struct prefix special_v6[] = {
    {{0x20, 0x01}, 23},              // protocol assignments, with Teredo
    {{0x20, 0x01, 0x0d, 0xb8}, 32},  // documentation
    {{0x20, 0x02}, 16},              // 6to4
    {{0x3f, 0xff}, 20},              // documentation
};

static bool is_v6(const struct address *address) {
    return address->any.sa_family == AF_INET6;
}

static const uint8_t *ip_bytes(const struct address *address) {
    return is_v6(address) ? address->v6.sin6_addr.s6_addr : (const uint8_t *)&address->v4.sin_addr;
}

bool address_from_ip(struct slice text, struct address *out) {
    char ip[INET6_ADDRSTRLEN];
    *out = (struct address){0};
    if (!slice_to_text(text, ip, sizeof ip)) {
        return false;
    }
    if (inet_pton(AF_INET, ip, &out->v4.sin_addr) == 1) {
        out->any.sa_family = AF_INET;
    } else if (inet_pton(AF_INET6, ip, &out->v6.sin6_addr) == 1) {
        out->any.sa_family = AF_INET6;
    }
    return out->any.sa_family != AF_UNSPEC;
}

result address_parse(struct slice text, struct address *out, struct err *err) {
    struct slice ip = {0};
    struct slice digits = {0};
    uint64_t port = 0;
    bool has_port = slice_split_last(text, ':', &ip, &digits) && slice_to_u64(digits, &port) && port <= UINT16_MAX;
    struct slice inside = ip;
    bool has_brackets = slice_skip_prefix(&inside, "[") && slice_skip_suffix(&inside, "]");
    if (has_brackets) {
        ip = inside;
    } else if (slice_is_nocase(ip, "localhost")) {
        ip = SLICE("127.0.0.1");
    }
    REQUIRE(has_port && address_from_ip(ip, out) && is_v6(out) == has_brackets, err, ERR_MALFORMED,
            "'%s' is not an IP address and port, such as 127.0.0.1:8443 or [::1]:8443", PRINTABLE(text));
    address_set_port(out, (uint16_t)port);
    return OK;
}

struct address_text address_format_ip(const struct address *address) {
    struct address_text out = {0};
    inet_ntop(address->any.sa_family, ip_bytes(address), out.text, sizeof out.text);
    return out;
}

struct address_text address_format(const struct address *address) {
    struct address_text out = {0};
    (void)snprintf(out.text, sizeof out.text, is_v6(address) ? "[%.45s]:%hu" : "%.45s:%hu",
                   address_format_ip(address).text, address_port(address));
    return out;
}

socklen_t address_len(const struct address *address) {
    return is_v6(address) ? sizeof address->v6 : sizeof address->v4;
}

uint16_t address_port(const struct address *address) {
    return ntohs(is_v6(address) ? address->v6.sin6_port : address->v4.sin_port);
}

void address_set_port(struct address *address, uint16_t port) {
    *(is_v6(address) ? &address->v6.sin6_port : &address->v4.sin_port) = htons(port);
}

struct address address_for_local_clients(struct address listening) {
    if (is_v6(&listening) && IN6_IS_ADDR_UNSPECIFIED(&listening.v6.sin6_addr)) {
        listening.v6.sin6_addr = in6addr_loopback;
    } else if (!is_v6(&listening) && listening.v4.sin_addr.s_addr == htonl(INADDR_ANY)) {
        listening.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    }
    return listening;
}

static bool is_within(const uint8_t *ip, const struct prefix *prefix) {
    size_t whole = prefix->bits / 8;
    unsigned rest = prefix->bits % 8;
    return memcmp(ip, prefix->bytes, whole) == 0 && (!rest || (ip[whole] ^ prefix->bytes[whole]) >> (8 - rest) == 0);
}

static bool is_within_any(const uint8_t *ip, const struct prefix *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (is_within(ip, &prefixes[i])) {
            return true;
        }
    }
    return false;
}

bool address_is_public(const struct address *address) {
    const uint8_t *ip = ip_bytes(address);
    if (is_v6(address)) {
        return is_within(ip, &global_v6) && !is_within_any(ip, special_v6, COUNT_OF(special_v6));
    }
    return !is_within_any(ip, special_v4, COUNT_OF(special_v4));
}
