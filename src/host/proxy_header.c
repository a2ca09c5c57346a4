#include "host/proxy_header.h"

#define V1_START "PROXY "
#define V1_MAX_BYTES 107
#define V2_START "\r\n\r\n\0\r\nQUIT\n"
#define V2_LOCAL 0x20
#define V2_PROXY 0x21
#define V2_TCP4 0x11
#define V2_TCP6 0x21

struct v2_head {
    uint8_t start[sizeof V2_START - 1];
    uint8_t command;
    uint8_t family;
    uint16_t len;
};

static bool could_start_with(struct slice bytes, struct slice start) {
    struct slice seen = slice_take_up_to(&bytes, start.len);
    return slice_equal(seen, slice_take_up_to(&start, seen.len));
}

static bool take_v1_ip(struct slice *line, int family, struct address *out) {
    return address_from_ip(slice_take_field(line, ' '), out) && out->any.sa_family == family;
}

static bool read_v1_port(struct slice text, struct address *out) {
    uint64_t port = 0;
    bool is_port = slice_to_u64(text, &port) && port <= UINT16_MAX;
    address_set_port(out, (uint16_t)port);
    return is_port;
}

static bool read_v1_line(struct slice line, struct address *client) {
    struct slice protocol = slice_take_field(&line, ' ');
    if (!slice_is(protocol, "TCP4") && !slice_is(protocol, "TCP6")) {
        return slice_is(protocol, "UNKNOWN");
    }
    int family = slice_is(protocol, "TCP4") ? AF_INET : AF_INET6;
    struct address server;
    return take_v1_ip(&line, family, client) && take_v1_ip(&line, family, &server) &&
           read_v1_port(slice_take_field(&line, ' '), client) && read_v1_port(line, &server);
}

static result parse_v1(struct slice bytes, struct proxy_header *out, struct err *err) {
    struct slice line;
    bytes = slice_take_up_to(&bytes, V1_MAX_BYTES);
    if (!slice_split(bytes, '\n', &line, &(struct slice){0})) {
        REQUIRE(bytes.len < V1_MAX_BYTES, err, ERR_LIMIT, "its PROXY line is longer than %d bytes", V1_MAX_BYTES);
        return OK;
    }
    out->len = line.len + 1;
    REQUIRE(slice_skip_prefix(&line, V1_START) && slice_skip_suffix(&line, "\r") && read_v1_line(line, &out->client),
            err, ERR_MALFORMED, "its PROXY line is malformed");
    return OK;
}

// The two addresses come first, and then the two ports. Extensions after them are passed over.
static bool read_v2_addresses(struct slice body, void *ip, size_t ip_bytes, uint16_t *port) {
    struct slice server;
    return slice_take_copy(&body, ip, ip_bytes) && slice_take(&body, ip_bytes, &server) &&
           slice_take_copy(&body, port, sizeof *port) && slice_take(&body, sizeof *port, &server);
}

static bool read_v2_body(uint8_t family, struct slice body, struct address *client) {
    if (family == V2_TCP4) {
        client->v4.sin_family = AF_INET;
        return read_v2_addresses(body, &client->v4.sin_addr, sizeof client->v4.sin_addr, &client->v4.sin_port);
    }
    if (family == V2_TCP6) {
        client->v6.sin6_family = AF_INET6;
        return read_v2_addresses(body, &client->v6.sin6_addr, sizeof client->v6.sin6_addr, &client->v6.sin6_port);
    }
    // Unspecified, UDP and Unix sockets are valid, and name no client of ours.
    return family >> 4 <= 3 && (family & 15) <= 2;
}

static result parse_v2(struct slice bytes, struct proxy_header *out, struct err *err) {
    struct v2_head head;
    struct slice body;
    if (!slice_take_copy(&bytes, &head, sizeof head)) {
        return OK;
    }
    REQUIRE(head.command == V2_LOCAL || head.command == V2_PROXY, err, ERR_MALFORMED,
            "its PROXY header has an unknown version or command");
    REQUIRE(sizeof head + ntohs(head.len) <= PROXY_HEADER_MAX_BYTES, err, ERR_LIMIT,
            "its PROXY header is longer than the limit of %d bytes", PROXY_HEADER_MAX_BYTES);
    if (slice_take(&bytes, ntohs(head.len), &body)) {
        out->len = sizeof head + body.len;
        REQUIRE(head.command == V2_LOCAL || read_v2_body(head.family, body, &out->client), err, ERR_MALFORMED,
                "the addresses in its PROXY header are malformed");
    }
    return OK;
}

result proxy_header_parse(struct slice bytes, struct proxy_header *out, struct err *err) {
    *out = (struct proxy_header){0};
    if (could_start_with(bytes, SLICE(V1_START))) {
        return parse_v1(bytes, out, err);
    }
    REQUIRE(could_start_with(bytes, SLICE(V2_START)), err, ERR_MALFORMED,
            "it does not start with a PROXY header; have the balancer send one, as HAProxy does with send-proxy-v2");
    return parse_v2(bytes, out, err);
}
