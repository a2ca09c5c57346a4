// The header with which a load balancer names its client: HAProxy's PROXY protocol, versions 1 and 2. No I/O.
#pragma once

#include "host/address.h"

#define PROXY_HEADER_MAX_BYTES 1024

struct proxy_header {
    size_t len;             // zero while more bytes are needed
    struct address client;  // no address if the balancer speaks for itself, as in a health check
};

// `bytes` are the first of a connection, and may go on beyond the header.
RESULT proxy_header_parse(struct slice bytes, struct proxy_header *out, struct err *err);
