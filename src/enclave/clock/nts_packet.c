#include "enclave/clock/nts_packet.h"

#include "enclave/clock/big_endian.h"
#include "enclave/clock/siv.h"

#include <string.h>

#define VERSION 4
#define MODE_CLIENT 3
#define MODE_SERVER 4
#define LEAP_UNSYNCHRONISED 3
#define STRATUM_MAX 15

#define FIELD_UNIQUE_ID 0x0104
#define FIELD_COOKIE 0x0204
#define FIELD_PLACEHOLDER 0x0304
#define FIELD_AUTHENTICATOR 0x0404
#define FIELD_HEADER_BYTES 4
#define WORD_BYTES 4
#define AUTHENTICATOR_BYTES 40

#define SECONDS_FROM_1900_TO_1970 2208988800U

struct header {
    uint8_t flags;  // 2 bits of leap indicator, 3 of version and 3 of mode
    uint8_t stratum;
    uint8_t unused[10];
    uint8_t reference_id[4];
    uint8_t reference[8];
    uint8_t origin[8];
    uint8_t receive[8];
    uint8_t transmit[8];
};

_Static_assert(sizeof(struct header) == 48, "RFC 5905, 7.3");

// What a reply holds up to its authenticator. Later fields are vouched for by nothing, and are never looked at.
struct fields {
    struct slice unique_id;
    struct slice authenticated;
    struct slice authenticator;
};

static size_t field_bytes(size_t body_bytes) {
    return FIELD_HEADER_BYTES + round_up(body_bytes, WORD_BYTES);
}

// Zeros fill what `body` leaves of `body_bytes`.
static void put_field(struct buf *out, uint16_t type, struct slice body, size_t body_bytes) {
    put_be16(out, type);
    put_be16(out, field_bytes(body_bytes));
    buf_put(out, body);
    for (size_t i = FIELD_HEADER_BYTES + body.len; i < field_bytes(body_bytes); i++) {
        buf_put_u8(out, 0);
    }
}

result nts_packet_write(struct nts_session *session, const struct nts_query *query, struct buf *out, struct err *err) {
    ASSERT(session->cookie_count && !out->len);
    const struct nts_cookie *cookie = &session->cookies[--session->cookie_count];
    struct header header = {.flags = VERSION << 3 | MODE_CLIENT};
    memcpy(header.transmit, query->transmit, sizeof header.transmit);
    buf_put(out, SLICE_OF(header));
    put_field(out, FIELD_UNIQUE_ID, SLICE_OF(query->unique_id), sizeof query->unique_id);
    put_field(out, FIELD_COOKIE, slice_new(cookie->bytes, cookie->len), cookie->len);
    for (size_t expected = session->cookie_count + 1;
         expected < NTS_COOKIES_MAX &&
         out->len + field_bytes(cookie->len) + AUTHENTICATOR_BYTES <= NTS_REQUEST_MAX_BYTES;
         expected++) {
        put_field(out, FIELD_PLACEHOLDER, SLICE(""), cookie->len);
    }
    TRY(buf_finish(out, "the request", err));

    uint8_t tag[SIV_TAG_BYTES];
    TRY(siv_authenticate(&session->to_server, buf_slice(out), SLICE_OF(query->nonce), tag, err));
    put_be16(out, FIELD_AUTHENTICATOR);
    put_be16(out, AUTHENTICATOR_BYTES);
    put_be16(out, sizeof query->nonce);
    put_be16(out, sizeof tag);
    buf_put(out, SLICE_OF(query->nonce));
    buf_put(out, SLICE_OF(tag));
    return buf_finish(out, "the request", err);
}

static result take_field(struct slice *in, uint16_t *type, struct slice *body, struct err *err) {
    uint16_t len = 0;
    REQUIRE(take_be16(in, type) && take_be16(in, &len) && len >= FIELD_HEADER_BYTES && len % WORD_BYTES == 0 &&
                slice_take(in, len - FIELD_HEADER_BYTES, body),
            err, ERR_MALFORMED, "a field of the reply has a wrong length");
    return OK;
}

static result split(struct slice packet, struct header *header, struct fields *out, struct err *err) {
    struct slice rest = packet;
    REQUIRE(slice_take_copy(&rest, header, sizeof *header), err, ERR_MALFORMED, "the reply is cut short");
    while (rest.len) {
        struct slice before = slice_new(packet.data, packet.len - rest.len);
        uint16_t type = 0;
        struct slice body;
        TRY(take_field(&rest, &type, &body, err));
        if (type == FIELD_UNIQUE_ID) {
            out->unique_id = body;
        } else if (type == FIELD_AUTHENTICATOR) {
            out->authenticated = before;
            out->authenticator = body;
            break;
        }
    }
    return OK;
}

static bool take_padded(struct slice *in, size_t len, struct slice *out) {
    struct slice padded;
    return slice_take(in, round_up(len, WORD_BYTES), &padded) && slice_take(&padded, len, out);
}

static result authenticate(struct nts_session *session, struct fields fields, struct err *err) {
    uint16_t nonce_len = 0;
    uint16_t sealed_len = 0;
    struct slice nonce;
    struct slice sealed;
    struct slice *in = &fields.authenticator;
    REQUIRE(take_be16(in, &nonce_len) && take_be16(in, &sealed_len) && take_padded(in, nonce_len, &nonce) &&
                take_padded(in, sealed_len, &sealed),
            err, ERR_DENIED, "the reply is not authentic: it has no whole authenticator");
    DEFER(buf_free) struct buf plain = buf_with_limit(UINT16_MAX);
    TRY(siv_open(&session->from_server, fields.authenticated, nonce, sealed, &plain, err));
    for (struct slice rest = buf_slice(&plain); rest.len;) {
        uint16_t type = 0;
        struct slice body;
        TRY(take_field(&rest, &type, &body, err));
        TRY(type == FIELD_COOKIE ? nts_session_add_cookie(session, body, err) : OK);
    }
    return OK;
}

// NTP's seconds wrap in 2036. Counting them from 1970 instead lasts until 2106.
static uint64_t timestamp_ns(const uint8_t bytes[8]) {
    uint64_t value = 0;
    memcpy(&value, bytes, sizeof value);
    value = __builtin_bswap64(value);
    uint32_t seconds = (uint32_t)(value >> 32) - SECONDS_FROM_1900_TO_1970;
    return seconds * NS_PER_S + ((value & UINT32_MAX) * NS_PER_S >> 32);
}

result nts_packet_read(struct nts_session *session, const struct nts_query *query, struct slice packet,
                       struct nts_reply *out, struct err *err) {
    struct header header;
    struct fields fields = {0};
    TRY(split(packet, &header, &fields, err));
    REQUIRE((header.flags & 0x3F) == (VERSION << 3 | MODE_SERVER), err, ERR_MALFORMED,
            "the reply is not an NTPv4 server's");
    REQUIRE(slice_equal(fields.unique_id, SLICE_OF(query->unique_id)), err, ERR_DENIED,
            "the reply is not to this request");
    // A server that cannot open the cookie has no key to say so with (RFC 8915, 5.7).
    if (!header.stratum && slice_is(SLICE_OF(header.reference_id), "NTSN")) {
        session->cookie_count = 0;
        return FAIL(err, ERR_UNAUTHENTICATED, "the server no longer accepts our cookies");
    }
    TRY(authenticate(session, fields, err));
    REQUIRE(header.stratum, err, ERR_BUSY, "the server gives no time, but the code '%s'",
            PRINTABLE(SLICE_OF(header.reference_id)));
    REQUIRE(header.stratum <= STRATUM_MAX && header.flags >> 6 != LEAP_UNSYNCHRONISED, err, ERR_BUSY,
            "the server's own clock is not synchronised");
    REQUIRE(slice_equal(SLICE_OF(header.origin), SLICE_OF(query->transmit)), err, ERR_DENIED,
            "the reply is not to this request");
    *out = (struct nts_reply){timestamp_ns(header.receive), timestamp_ns(header.transmit)};
    REQUIRE(out->received_ns <= out->sent_ns, err, ERR_MALFORMED,
            "the server says that it replied before it was asked");
    return OK;
}
