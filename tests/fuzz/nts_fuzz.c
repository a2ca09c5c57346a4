// The records of an NTS key exchange, and NTP packets: as they come, and sealed here under the session's key.
#include "enclave/clock/big_endian.h"
#include "enclave/clock/nts_packet.h"
#include "enclave/clock/nts_records.h"
#include "enclave/clock/siv.h"
#include "fuzz.h"

#include <openssl/evp.h>

static const struct nts_query query = {.unique_id = "a request's identifier", .nonce = "nonce", .transmit = "sent"};

// Whatever cookies a server hands out, our next request can carry them.
static void use_cookies(struct nts_session *session) {
    ASSERT(session->cookie_count <= NTS_COOKIES_MAX);
    while (session->cookie_count) {
        DEFER(buf_free) struct buf request = buf_with_limit(NTS_REQUEST_MAX_BYTES);
        fuzz_must(nts_packet_write(session, &query, &request, fuzz_err));
    }
}

static void records(struct slice in) {
    struct nts_session *session = fuzz_zeroed(sizeof *session);
    bool is_complete = nts_records_are_complete(in);
    if (fuzz_ok(nts_records_parse(in, &(struct authority){.host = "time.test"}, session, fuzz_err))) {
        ASSERT(is_complete && session->cookie_count && session->ntp_server.port && *session->ntp_server.host);
        use_cookies(session);
    }
}

static bool read_packet(struct slice packet, const struct key *key) {
    struct nts_session *session = fuzz_zeroed(sizeof *session);
    struct nts_reply reply;
    session->from_server = *key;
    bool is_good = fuzz_ok(nts_packet_read(session, &query, packet, &reply, fuzz_err));
    ASSERT(!is_good || reply.received_ns <= reply.sent_ns);
    use_cookies(session);
    return is_good;
}

// Nothing that the fuzzer makes up is authentic.
static void forged_packet(struct slice in) {
    ASSERT(!read_packet(in, &(struct key){"not the key of any seed"}));
}

// What precedes the authenticator, the fields inside it, and what follows it.
static void sealed_packet(struct slice in) {
    static const struct key key = {"the server's key"};
    struct slice bound = fuzz_part(&in);
    struct slice plain = fuzz_part(&in);
    if (!bound.len || !plain.len) {
        return;
    }
    size_t sealed_len = SIV_TAG_BYTES + plain.len;
    uint8_t *sealed = fuzz_zeroed(round_up(sealed_len, 4));
    int len = 0;
    EVP_CIPHER *siv = EVP_CIPHER_fetch(NULL, "AES-128-SIV", NULL);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    ASSERT(EVP_EncryptInit_ex2(context, siv, key.bytes, NULL, NULL) &&
           EVP_EncryptUpdate(context, NULL, &len, bound.data, (int)bound.len) &&
           EVP_EncryptUpdate(context, NULL, &len, query.nonce, sizeof query.nonce) &&
           EVP_EncryptUpdate(context, sealed + SIV_TAG_BYTES, &len, plain.data, (int)plain.len) &&
           EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, SIV_TAG_BYTES, sealed));
    EVP_CIPHER_CTX_free(context);
    EVP_CIPHER_free(siv);
    struct buf *packet = fuzz_buf();
    buf_put(packet, bound);
    put_be16(packet, 0x0404);
    put_be16(packet, 8 + sizeof query.nonce + round_up(sealed_len, 4));
    put_be16(packet, sizeof query.nonce);
    put_be16(packet, sealed_len);
    buf_put(packet, SLICE_OF(query.nonce));
    buf_put(packet, slice_new(sealed, round_up(sealed_len, 4)));
    buf_put(packet, in);
    read_packet(fuzz_copy(buf_slice(packet)), &key);
}

void fuzz_one(struct slice in) {
    static void (*const parsers[])(struct slice) = {records, forged_packet, sealed_packet};
    uint8_t choice = fuzz_u8(&in);
    parsers[choice % COUNT_OF(parsers)](fuzz_copy(in));
}
