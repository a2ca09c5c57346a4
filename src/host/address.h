// An IPv4 or IPv6 address with a port, and whether it belongs to the public Internet. No I/O.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <netinet/in.h>

// Zeroed memory is no address.
struct address {
    union {
        struct sockaddr_in6 v6;
        struct sockaddr_in v4;
        struct sockaddr any;
    };
};

struct address_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};

// An IP address without brackets or port. IPv4 must be four decimal numbers.
MUST_USE bool address_from_ip(struct slice text, struct address *out);
// ADDR:PORT as an operator types it: 127.0.0.1:8443, [::1]:8443 or localhost:8443.
RESULT address_parse(struct slice text, struct address *out, struct err *err);

struct address_text address_format(const struct address *address);
struct address_text address_format_ip(const struct address *address);

socklen_t address_len(const struct address *address);
uint16_t address_port(const struct address *address);
void address_set_port(struct address *address, uint16_t port);
// The address at which this machine reaches a listener: loopback in place of "any".
struct address address_for_local_clients(struct address listening);

// False for loopback, private, link-local, multicast and reserved addresses, and for IPv6 ones that wrap IPv4.
bool address_is_public(const struct address *address);
