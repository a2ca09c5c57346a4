// HTTPS URLs, hosts and percent-encoding.
#pragma once

#include "base/buf.h"

#define URL_MAX_BYTES (8 * KIB)
#define URL_HOST_MAX_BYTES 253
#define URL_DEFAULT_PORT 443

// A host in its one spelling: lower case, no final dot, and an IP address in canonical form without brackets.
struct authority {
    char host[URL_HOST_MAX_BYTES + 1];
    uint16_t port;  // 0 if none was given
    bool is_address;
};

struct url {
    struct authority authority;  // the port is never 0
    struct slice target;         // path and query as given, without a fragment. It may be empty, or start with `?`.
};

// `host`, `host:port`, `[v6]` or `[v6]:port`.
RESULT authority_parse(struct slice text, struct authority *out, struct err *err);
// As a Host header has it: with brackets if need be, and without port 0 or the default port.
void authority_put(struct buf *out, const struct authority *authority);

// `out->target` borrows from `text`.
RESULT url_parse(struct slice text, struct url *out, struct err *err);

// Encodes all but letters, digits, `-._~` and the bytes in `keep`.
void url_put_encoded(struct buf *out, struct slice text, const char *keep);
// Decodes into a C string. False if an escape is bad, or the result holds a NUL or does not fit.
MUST_USE bool url_decode(struct slice text, char *out, size_t size);
