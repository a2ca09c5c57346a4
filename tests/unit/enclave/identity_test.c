#include "enclave/attest/identity.h"

#include "attest/ratls.h"
#include "enclave/attest/names.h"
#include "unit.h"

#include <openssl/x509.h>

#define HOUR_S ((uint64_t)3600)

static void init(void) {
    EXPECT_OK(crypto_init(unit_err));
    DEFER(leaf_free) struct leaf ca = {X509_new(), EVP_EC_gen("P-256")};
    assert_true(X509_set_pubkey(ca.cert, ca.key) && X509_gmtime_adj(X509_getm_notBefore(ca.cert), 0) &&
                X509_gmtime_adj(X509_getm_notAfter(ca.cert), 0) && X509_sign(ca.cert, ca.key, EVP_sha256()));
    uint8_t der[2][KIB];
    int cert_len = i2d_X509(ca.cert, &(uint8_t *){der[0]});
    int key_len = i2d_PrivateKey(ca.key, &(uint8_t *){der[1]});
    struct identity_options options = {.ca_chain = slice_new(der[0], (size_t)cert_len),
                                       .ca_key = slice_new(der[1], (size_t)key_len),
                                       .names = SLICE("localhost\n::1\n*.apps.test\nwww.apps.test\n")};
    EXPECT_OK(identity_init(&options, unit_err));
}

// Time never goes back, so each test starts a week after the last.
static uint64_t start(void) {
    static uint64_t now_s;
    if (!now_s) {
        init();
        now_s = 1800000000;
    }
    return now_s += HOUR_S * 24 * 7;
}

static struct leaf leaf_of(uint64_t number, uint64_t now_s) {
    DEFER(claims_free) struct claims claims = {0};
    claims_add(&claims, OID_CODE_HASH, SLICE_OF(number));
    EXPECT_OK(claims_finish(&claims, unit_err));
    struct leaf leaf = {0};
    EXPECT_OK(identity_leaf(&claims, now_s, &leaf, unit_err));
    return leaf;
}

static bool share_serial(const struct leaf *a, const struct leaf *b) {
    return ASN1_INTEGER_cmp(X509_get0_serialNumber(a->cert), X509_get0_serialNumber(b->cert)) == 0;
}

TEST(identity_gives_no_leaf_with_less_than_half_its_life_left) {
    uint64_t first_s = start();
    for (uint64_t now_s = first_s; now_s < first_s + 72 * HOUR_S; now_s += unit_random(2 * HOUR_S)) {
        DEFER(leaf_free) struct leaf leaf = leaf_of(unit_random(3), now_s);
        assert_int_equal(ASN1_TIME_cmp_time_t(X509_get0_notBefore(leaf.cert), (time_t)now_s), -1);
        assert_int_equal(ASN1_TIME_cmp_time_t(X509_get0_notAfter(leaf.cert), (time_t)(now_s + 12 * HOUR_S)), 1);
    }
}

TEST(identity_replaces_the_key_of_all_leaves_together) {
    uint64_t now_s = start();
    DEFER(leaf_free) struct leaf first = leaf_of(1, now_s);
    DEFER(leaf_free) struct leaf other = leaf_of(2, now_s + 12 * HOUR_S - 1);
    assert_true(identity_is_current(first.cert) && identity_is_current(other.cert));
    DEFER(leaf_free) struct leaf renewed = leaf_of(1, now_s + 12 * HOUR_S);
    assert_true(identity_is_current(renewed.cert));
    assert_false(identity_is_current(first.cert) || identity_is_current(other.cert));
    assert_false(digest_equal(&first.id, &renewed.id) || share_serial(&first, &renewed));
}

TEST(identity_keeps_the_leaves_last_used_and_makes_others_again) {
    uint64_t now_s = start();
    DEFER(leaf_free) struct leaf used = leaf_of(0, now_s);
    DEFER(leaf_free) struct leaf unused = leaf_of(1, now_s);
    for (uint64_t i = 2; i <= IDENTITY_LEAVES_MAX; i++) {
        DEFER(leaf_free) struct leaf again = leaf_of(0, now_s);
        DEFER(leaf_free) struct leaf filler = leaf_of(i, now_s);
        assert_true(again.cert == used.cert && filler.cert != used.cert);
    }
    DEFER(leaf_free) struct leaf remade = leaf_of(1, now_s);
    assert_true(digest_equal(&remade.id, &unused.id));
    assert_false(share_serial(&remade, &unused));
    size_t kept = 0;
    while (identity_leaf_cache.shrink()) {
        kept++;
    }
    assert_int_equal(kept, IDENTITY_LEAVES_MAX);
}

TEST(claims_may_fill_their_limit_and_make_a_leaf_but_not_pass_it) {
    static const uint8_t value[36 * KIB];
    const size_t room = sizeof value - 2 * sizeof(uint32_t) - sizeof OID_CODE_HASH;
    DEFER(claims_free) struct claims full = {0};
    DEFER(claims_free) struct claims too_large = {0};
    DEFER(leaf_free) struct leaf leaf = {0};
    uint64_t now_s = start();
    claims_add(&full, OID_CODE_HASH, slice_new(value, room));
    EXPECT_OK(claims_finish(&full, unit_err));
    EXPECT_OK(identity_leaf(&full, now_s, &leaf, unit_err));
    claims_add(&too_large, OID_CODE_HASH, slice_new(value, room + 1));
    EXPECT_ERR(claims_finish(&too_large, unit_err), ERR_LIMIT, "limit of 36864");
}

TEST(names_find_an_app_under_a_wildcard_but_never_in_a_name_of_the_server) {
    start();
    EXPECT_SLICE(names_app_of(SLICE("shop.apps.test")), "shop");
    EXPECT_SLICE(names_app_of(SLICE("shop.www.apps.test")), "shop");
    EXPECT_SLICE(names_app_of(SLICE("www.apps.test")), "");
    EXPECT_SLICE(names_app_of(SLICE("apps.test")), "");
}
