#include "enclave/clock/big_endian.h"
#include "enclave/clock/nts_packet.h"
#include "enclave/clock/siv.h"

#include "unit.h"

#define COOKIE_FIELD "\x02\x04\x00\x08yumm"
#define HEADER_BYTES 48
#define UNIQUE_ID_END (HEADER_BYTES + 36)

static const struct nts_query query = {.unique_id = "a request's identifier", .nonce = "nonce", .transmit = "sent"};
static struct nts_session session;
static struct nts_reply times;

static struct key counting_key(void) {
    struct key key;
    for (size_t i = 0; i < sizeof key.bytes; i++) {
        key.bytes[i] = (uint8_t)i;
    }
    return key;
}

// The expected bytes come from Python's `cryptography` package, whose OpenSSL takes an empty plaintext.
TEST(siv_agrees_with_another_implementation) {
    struct key key = counting_key();
    struct slice bound = SLICE("the header");
    struct slice nonce = SLICE("sixteen bytes...");
    uint8_t empty[SIV_TAG_BYTES];
    uint8_t full[SIV_TAG_BYTES + 12];
    assert_true(slice_to_bytes_from_hex(SLICE("8be4b9ee4651f8658f66c1ca455170fe"), empty, sizeof empty));
    assert_true(
        slice_to_bytes_from_hex(SLICE("0ee930f5e2443b942926e4a587a43354a257a440095b654c64da7ec1"), full, sizeof full));
    uint8_t tag[SIV_TAG_BYTES];
    EXPECT_OK(siv_authenticate(&key, bound, nonce, tag, unit_err));
    assert_memory_equal(tag, empty, sizeof tag);
    DEFER(buf_free) struct buf plain = buf_with_limit(KIB);
    EXPECT_OK(siv_open(&key, bound, nonce, SLICE_OF(full), &plain, unit_err));
    EXPECT_SLICE(buf_slice(&plain), "some cookies");
    EXPECT_OK(siv_open(&key, bound, nonce, SLICE_OF(empty), &plain, unit_err));
    EXPECT_ERR(siv_open(&key, bound, nonce, slice_new(full, SIV_TAG_BYTES), &plain, unit_err), ERR_DENIED, "authentic");
}

static size_t request_len(size_t cookies, size_t cookie_len) {
    session = (struct nts_session){0};
    while (session.cookie_count < cookies) {
        session.cookies[session.cookie_count++].len = cookie_len;
    }
    DEFER(buf_free) struct buf packet = buf_with_limit(NTS_REQUEST_MAX_BYTES);
    EXPECT_OK(nts_packet_write(&session, &query, &packet, unit_err));
    assert_int_equal(session.cookie_count, cookies - 1);
    return packet.len;
}

TEST(nts_packet_asks_for_the_missing_cookies_that_fit) {
    assert_int_equal(request_len(8, 100), UNIQUE_ID_END + 104 + 40);
    assert_int_equal(request_len(1, 99), UNIQUE_ID_END + 8 * 104 + 40);
    assert_int_equal(request_len(1, NTS_COOKIE_MAX_BYTES), UNIQUE_ID_END + 4 * 260 + 40);
}

// The server received the request at the start of NTP's second `seconds`, and replied half a second later.
static struct buf begin_reply(uint8_t flags, uint8_t stratum, const char code[4], uint32_t seconds) {
    struct buf packet = buf_with_limit(KIB);
    buf_put(&packet, slice_new((uint8_t[12]){flags, stratum}, 12));
    buf_put(&packet, slice_new(code, 4));
    buf_put_u64(&packet, 0);
    buf_put(&packet, SLICE_OF(query.transmit));
    buf_put_u64(&packet, __builtin_bswap64((uint64_t)seconds << 32));
    buf_put_u64(&packet, __builtin_bswap64((uint64_t)seconds << 32 | 0x80000000));
    buf_put(&packet, SLICE("\x01\x04\x00\x24"));
    buf_put(&packet, SLICE_OF(query.unique_id));
    return packet;
}

static void seal(struct buf *packet, struct slice plain) {
    uint8_t sealed[SIV_TAG_BYTES + 64];
    int len = 0;
    EVP_CIPHER *siv = EVP_CIPHER_fetch(NULL, "AES-128-SIV", NULL);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    assert_true(EVP_EncryptInit_ex2(context, siv, counting_key().bytes, NULL, NULL) &&
                EVP_EncryptUpdate(context, NULL, &len, packet->data, (int)packet->len) &&
                EVP_EncryptUpdate(context, NULL, &len, query.nonce, sizeof query.nonce) &&
                EVP_EncryptUpdate(context, sealed + SIV_TAG_BYTES, &len, plain.data, (int)plain.len) &&
                EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, SIV_TAG_BYTES, sealed));
    EVP_CIPHER_CTX_free(context);
    EVP_CIPHER_free(siv);
    put_be16(packet, 0x0404);
    put_be16(packet, 40 + plain.len);
    put_be16(packet, sizeof query.nonce);
    put_be16(packet, SIV_TAG_BYTES + plain.len);
    buf_put(packet, SLICE_OF(query.nonce));
    buf_put(packet, slice_new(sealed, SIV_TAG_BYTES + plain.len));
}

static result read_reply(struct slice packet) {
    session = (struct nts_session){.from_server = counting_key(), .cookie_count = 1};
    return nts_packet_read(&session, &query, packet, &times, unit_err);
}

static result read_sealed(struct buf packet) {
    DEFER(buf_free) struct buf own = packet;
    seal(&own, SLICE(COOKIE_FIELD));
    return read_reply(buf_slice(&own));
}

TEST(nts_packet_reads_times_on_both_sides_of_2036) {
    EXPECT_OK(read_sealed(begin_reply(0x24, 1, "GPS", UINT32_MAX)));
    assert_int_equal(times.received_ns, 2085978495 * NS_PER_S);
    assert_int_equal(times.sent_ns, times.received_ns + NS_PER_S / 2);
    EXPECT_OK(read_sealed(begin_reply(0x24, 1, "GPS", 0)));
    assert_int_equal(times.received_ns, 2085978496 * NS_PER_S);
}

TEST(nts_packet_keeps_only_encrypted_cookies) {
    DEFER(buf_free) struct buf packet = begin_reply(0x24, 1, "GPS", 0);
    buf_put(&packet, SLICE("\x02\x04\x00\x08open"));
    seal(&packet, SLICE("\x77\x77\x00\x04" COOKIE_FIELD));
    buf_put(&packet, SLICE("\x02\x04\x00\x08late"));
    EXPECT_OK(read_reply(buf_slice(&packet)));
    assert_int_equal(session.cookie_count, 2);
    EXPECT_SLICE(slice_new(session.cookies[1].bytes, session.cookies[1].len), "yumm");
}

TEST(nts_packet_refuses_every_flipped_bit_and_every_cut) {
    DEFER(buf_free) struct buf packet = begin_reply(0x24, 1, "GPS", 0);
    seal(&packet, SLICE(COOKIE_FIELD));
    for (size_t bit = 0; bit < 8 * packet.len; bit++) {
        packet.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_true(failed(read_reply(buf_slice(&packet))));
        assert_int_equal(session.cookie_count, 1);
        packet.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_true(failed(read_reply(slice_new(packet.data, bit / 8))));
    }
    EXPECT_OK(read_reply(buf_slice(&packet)));
}

TEST(nts_packet_refuses_authentic_replies_that_give_no_time) {
    EXPECT_ERR(read_sealed(begin_reply(0xE4, 1, "GPS", 0)), ERR_BUSY, "not synchronised");
    EXPECT_ERR(read_sealed(begin_reply(0x24, 16, "GPS", 0)), ERR_BUSY, "not synchronised");
    EXPECT_ERR(read_sealed(begin_reply(0x24, 0, "RATE", 0)), ERR_BUSY, "'RATE'");
    EXPECT_ERR(read_sealed(begin_reply(0x23, 1, "GPS", 0)), ERR_MALFORMED, "NTPv4 server");
    struct buf other = begin_reply(0x24, 1, "GPS", 0);
    other.data[UNIQUE_ID_END - 1] ^= 1;
    EXPECT_ERR(read_sealed(other), ERR_DENIED, "not to this request");
}

TEST(nts_packet_drops_cookies_only_on_a_refusal_of_this_request) {
    DEFER(buf_free) struct buf packet = begin_reply(0xE4, 0, "NTSN", 0);
    EXPECT_ERR(read_reply(slice_new(packet.data, HEADER_BYTES)), ERR_DENIED, "not to this request");
    assert_int_equal(session.cookie_count, 1);
    EXPECT_ERR(read_reply(buf_slice(&packet)), ERR_UNAUTHENTICATED, "no longer accepts");
    assert_int_equal(session.cookie_count, 0);
}
