#include "enclave/clock/nts_records.h"

#include "enclave/clock/big_endian.h"

#define NTP_PORT 123
#define CRITICAL 0x8000
#define NTP_V4 "\x00\x00"
#define AES_SIV_CMAC_256 "\x00\x0F"

enum record_type {
    RECORD_END,
    RECORD_PROTOCOL,
    RECORD_ERROR,
    RECORD_WARNING,
    RECORD_ALGORITHM,
    RECORD_COOKIE,
    RECORD_SERVER,
    RECORD_PORT,
    RECORD_TYPE_COUNT,
};

struct record {
    unsigned type;
    bool is_critical;
    struct slice body;
};

struct slice nts_records_request(void) {
    return SLICE("\x80\x01\x00\x02" NTP_V4 "\x80\x04\x00\x02" AES_SIV_CMAC_256 "\x80\x00\x00\x00");
}

struct slice nts_records_key_context(bool is_from_server) {
    return is_from_server ? SLICE(NTP_V4 AES_SIV_CMAC_256 "\x01") : SLICE(NTP_V4 AES_SIV_CMAC_256 "\x00");
}

static bool take_record(struct slice *in, struct record *out) {
    uint16_t type = 0;
    uint16_t len = 0;
    if (!take_be16(in, &type) || !take_be16(in, &len)) {
        return false;
    }
    *out = (struct record){.type = type % CRITICAL, .is_critical = type >= CRITICAL};
    return slice_take(in, len, &out->body);
}

bool nts_records_are_complete(struct slice response) {
    for (struct record record; take_record(&response, &record);) {
        if (record.type == RECORD_END) {
            return true;
        }
    }
    return false;
}

static result set_host(struct authority *server, struct slice name, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(URL_HOST_MAX_BYTES);
    bool is_v6 = slice_contains(name, ':');
    buf_put_text(&text, is_v6 ? "[" : "");
    buf_put(&text, name);
    buf_put_text(&text, is_v6 ? "]" : "");
    TRY(buf_finish(&text, "the NTP server's name", err));
    uint16_t port = server->port;
    TRY_CTX(authority_parse(buf_slice(&text), server, err), err, "the NTP server's name");
    server->port = port;
    return OK;
}

static result apply(struct record record, struct nts_session *session, struct err *err) {
    uint16_t code = 0;
    switch (record.type) {
    case RECORD_PROTOCOL:
        REQUIRE(slice_equal(record.body, SLICE(NTP_V4)), err, ERR_UNSUPPORTED, "the server does not offer NTPv4");
        return OK;
    case RECORD_ALGORITHM:
        REQUIRE(slice_equal(record.body, SLICE(AES_SIV_CMAC_256)), err, ERR_UNSUPPORTED,
                "the server does not offer AES-SIV-CMAC-256");
        return OK;
    // No warning is defined, and an unknown one counts as an error (RFC 8915, 4.1.4).
    case RECORD_WARNING:
    case RECORD_ERROR:
        REQUIRE(take_be16(&record.body, &code), err, ERR_MALFORMED, "the server refused the request");
        return FAIL(err, ERR_DENIED, "the server refused the request with code %u", code);
    case RECORD_COOKIE:
        return nts_session_add_cookie(session, record.body, err);
    case RECORD_SERVER:
        return set_host(&session->ntp_server, record.body, err);
    case RECORD_PORT:
        REQUIRE(take_be16(&record.body, &session->ntp_server.port) && !record.body.len && session->ntp_server.port, err,
                ERR_MALFORMED, "the NTP server's port is not valid");
        return OK;
    default:
        REQUIRE(!record.is_critical, err, ERR_UNSUPPORTED, "a critical record has the unknown type %u", record.type);
        return OK;
    }
}

result nts_records_parse(struct slice response, const struct authority *host, struct nts_session *session,
                         struct err *err) {
    session->ntp_server = *host;
    session->ntp_server.port = NTP_PORT;
    bool is_seen[RECORD_TYPE_COUNT] = {0};
    for (;;) {
        struct record record;
        REQUIRE(take_record(&response, &record), err, ERR_MALFORMED, "the response is cut short");
        if (record.type == RECORD_END) {
            break;
        }
        if (record.type < RECORD_TYPE_COUNT) {
            REQUIRE(!is_seen[record.type] || record.type == RECORD_COOKIE, err, ERR_MALFORMED,
                    "the response repeats a record of type %u", record.type);
            is_seen[record.type] = true;
        }
        TRY(apply(record, session, err));
    }
    REQUIRE(!response.len, err, ERR_MALFORMED, "%zu stray bytes after the response", response.len);
    REQUIRE(is_seen[RECORD_PROTOCOL] && is_seen[RECORD_ALGORITHM] && is_seen[RECORD_COOKIE], err, ERR_MALFORMED,
            "the response lacks a protocol, an algorithm or cookies");
    return OK;
}
