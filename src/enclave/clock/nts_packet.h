// NTPv4 packets with the extension fields of NTS (RFC 5905; RFC 8915, 5). No I/O, and randomness is handed in.
#pragma once

#include "enclave/clock/nts_session.h"

// The least that IPv6 carries unfragmented, less its headers.
#define NTS_REQUEST_MAX_BYTES 1232

// Random bytes, fresh for each request.
struct nts_query {
    uint8_t unique_id[32];
    uint8_t nonce[16];
    uint8_t transmit[8];  // in place of our own time, which the server only echoes
};

// Nanoseconds since 1970, by the server's clock.
struct nts_reply {
    uint64_t received_ns;
    uint64_t sent_ns;
};

// Uses up one of the session's cookies, and asks for as many as it then lacks. `out` must be empty.
RESULT nts_packet_write(struct nts_session *session, const struct nts_query *query, struct buf *out, struct err *err);
// Accepts only the server's own answer to this query, and adds its cookies to the session. If the server no longer
// knows the session, that is left without cookies.
RESULT nts_packet_read(struct nts_session *session, const struct nts_query *query, struct slice packet,
                       struct nts_reply *out, struct err *err);
