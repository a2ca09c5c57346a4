// What a key exchange with a time server leaves behind (RFC 8915, 1.2). Zeroed memory is no session.
#pragma once

#include "enclave/trust/crypto.h"
#include "wire/url.h"

#define NTS_COOKIES_MAX 8
#define NTS_COOKIE_MAX_BYTES 256

struct nts_cookie {
    uint8_t bytes[NTS_COOKIE_MAX_BYTES];
    size_t len;
};

struct nts_session {
    struct key to_server;
    struct key from_server;
    struct authority ntp_server;
    struct nts_cookie cookies[NTS_COOKIES_MAX];
    size_t cookie_count;
};

// Keeps a copy, unless there are enough already.
static inline RESULT nts_session_add_cookie(struct nts_session *session, struct slice cookie, struct err *err) {
    REQUIRE(cookie.len && cookie.len <= NTS_COOKIE_MAX_BYTES, err, ERR_LIMIT,
            "a cookie has %zu bytes, and must have from 1 to %d", cookie.len, NTS_COOKIE_MAX_BYTES);
    if (session->cookie_count < NTS_COOKIES_MAX) {
        struct nts_cookie *kept = &session->cookies[session->cookie_count++];
        kept->len = cookie.len;
        ASSERT(slice_take_copy(&cookie, kept->bytes, kept->len));
    }
    return OK;
}
