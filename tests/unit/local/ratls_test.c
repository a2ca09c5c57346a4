#include "attest/fields.h"
#include "attest/ratls.h"
#include "attest/simulated.h"
#include "attest/verify.h"
#include "unit.h"

#include <openssl/ssl.h>

TEST(ratls_binds_a_time_as_the_protocols_example_does) {
    uint8_t key_hash[RATLS_HASH_BYTES];
    uint8_t data[QUOTE_REPORT_DATA_BYTES];
    char time[RATLS_TIME_BYTES + 1];
    assert_true(slice_to_bytes_from_hex(SLICE("5cd252fb0ce8932436faf8ccd1040981b89ee4ad6b9fe9e2a2b7e71aacb27cd3"),
                                        key_hash, sizeof key_hash));
    ratls_format_time(1798859099, time);
    assert_string_equal(time, "2027-01-02T03:04Z");
    EXPECT_OK(ratls_bind_time(key_hash, time, data, unit_err));
    DEFER(buf_free) struct buf hex = buf_with_limit(KIB);
    buf_put_hex(&hex, SLICE_OF(data));
    EXPECT_SLICE(buf_slice(&hex), "c950bfc13705c06e9a0740118f51323f49eaa0972227205e483a6642130e8cd7"
                                  "ebed8dde316309e95fdc66e0d8e7625e93e6271e7c44d51ecddc52f2540403da");
}

TEST(ratls_messages_keep_a_quote_of_any_length) {
    for (size_t len = 1; len < 40; len++) {
        DEFER(ratls_message_free) struct ratls_message sent = {.mode = RATLS_PRESENT, .tee = TEE_TDX, .context = {9}};
        DEFER(ratls_message_free) struct ratls_message read = {0};
        DEFER(buf_free) struct buf json = buf_with_limit(KIB);
        sent.quote.limit = len;
        while (sent.quote.len < len) {
            buf_put_u8(&sent.quote, (uint8_t)unit_random(256));
        }
        ratls_format_time(0, sent.quote_time);
        ratls_put_request(&json, &sent);
        EXPECT_OK(ratls_parse_request(buf_slice(&json), &read, unit_err));
        assert_true(read.mode == RATLS_PRESENT && read.tee == TEE_TDX && read.context[0] == 9);
        assert_true(slice_equal(buf_slice(&read.quote), buf_slice(&sent.quote)));
    }
}

TEST(ratls_takes_a_quote_dated_from_a_day_and_five_minutes_ago_to_five_minutes_ahead) {
    const uint64_t made_s = 1800000000;
    DEFER(ratls_message_free) struct ratls_message evidence = {
        .mode = RATLS_DETERMINISTIC, .tee = TEE_SGX, .quote.limit = QUOTE_MAX_BYTES};
    EXPECT_OK(simulated_quote((uint8_t[QUOTE_MRENCLAVE_BYTES]){0}, (uint8_t[QUOTE_REPORT_DATA_BYTES]){0},
                              &evidence.quote, unit_err));
    ratls_format_time(made_s, evidence.quote_time);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *unconnected = SSL_new(context);
    // The peer's certificate is what is looked at next.
    const struct {
        uint64_t now_s;
        const char *words;
    } cases[] = {{made_s - 301, "is dated"},
                 {made_s - 300, "no certificate"},
                 {made_s + 86700, "no certificate"},
                 {made_s + 86701, "is dated"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_ERR(ratls_check_binding(&evidence, unconnected, RATLS_DETERMINISTIC, evidence.context, cases[i].now_s,
                                       &(struct quote){0}, unit_err),
                   ERR_DENIED, cases[i].words);
    }
    SSL_free(unconnected);
    SSL_CTX_free(context);
}

TEST(utc_reads_what_it_writes_and_nothing_loose) {
    uint64_t read_s = 0;
    for (int i = 0; i < 1000; i++) {
        uint64_t time_s = unit_random((uint64_t)1 << 33);
        assert_true(utc_parse(slice_from_text(utc_format(time_s).text), &read_s) && read_s == time_s);
    }
    const char *bad[] = {"", "2027-01-02", "2027-13-02T03:04Z", "2027-01-02T03:04", "2027-01-02T03:04:05Zx"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(utc_parse(slice_from_text(bad[i]), &read_s));
    }
}

TEST(a_simulated_quote_passes_only_when_allowed_and_unaltered) {
    const uint8_t mrenclave[QUOTE_MRENCLAVE_BYTES] = {1, 2};
    const uint8_t data[QUOTE_REPORT_DATA_BYTES] = {3, 4};
    DEFER(buf_free) struct buf bytes = buf_with_limit(QUOTE_MAX_BYTES);
    struct quote quote;
    struct verdict verdict;
    struct verify_options options = {.root = &intel_root};
    EXPECT_OK(simulated_quote(mrenclave, data, &bytes, unit_err));
    assert_memory_equal(bytes.data + 112, mrenclave, sizeof mrenclave);
    assert_memory_equal(bytes.data + 368, data, sizeof data);
    EXPECT_OK(quote_parse(buf_slice(&bytes), &quote, unit_err));
    EXPECT_ERR(quote_verify(&quote, NULL, &options, &verdict, unit_err), ERR_DENIED, "simulated");
    options.allow_simulated = true;
    EXPECT_OK(quote_verify(&quote, NULL, &options, &verdict, unit_err));
    assert_true(verdict.is_simulated && quote.is_debug);
    bytes.data[112] ^= 1;
    EXPECT_ERR(quote_verify(&quote, NULL, &options, &verdict, unit_err), ERR_DENIED, "development key");
}
