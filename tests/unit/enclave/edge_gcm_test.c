#include "unit.h"

#include "enclave/edge/gcm.h"

#include <string.h>

#define LEN_MAX (64 * KIB)
#define CASES 400

static _Alignas(64) uint64_t shared[(LEN_MAX + 128) / 8];
static uint8_t plain[LEN_MAX];
static uint8_t opened[LEN_MAX + 128];

static void fill_randomly(void *out, size_t len) {
    for (size_t i = 0; i < len; i++) {
        ((uint8_t *)out)[i] = (uint8_t)unit_random(256);
    }
}

#ifndef WIDEST
#define WIDEST gcm_widest()
#endif

struct sealed_case {
    struct gcm_key key;
    uint64_t nonce;
    uint64_t *from;
    uint8_t *to;
    size_t len;
};

static struct sealed_case seal_with_openssl(size_t len) {
    struct key key;
    struct sealed_case made = {.from = shared + unit_random(2) * 4, .to = opened + unit_random(64), .len = len};
    fill_randomly(&key, sizeof key);
    fill_randomly(&made.nonce, sizeof made.nonce);
    fill_randomly(plain, len);
    DEFER(cipher_free) struct cipher cipher = {0};
    EXPECT_OK(crypto_init(unit_err));
    EXPECT_OK(cipher_init(&cipher, &key, unit_err));
    uint8_t *bytes = memcpy(made.from, plain, len);
    cipher_seal(&cipher, made.nonce, (struct slice){0}, bytes, len, bytes + len);
    gcm_key_init(&made.key, &key);
    return made;
}

static size_t length_of_case(size_t i) {
    return i < CASES * 3 / 4 ? i : i + 1 == CASES ? LEN_MAX : unit_random(LEN_MAX);
}

TEST(gcm_agrees_with_openssl_on_random_keys_lengths_and_alignments) {
    for (enum gcm_width width = GCM_NARROW; width <= WIDEST; width++) {
        for (size_t i = 0; i < CASES; i++) {
            struct sealed_case it = seal_with_openssl(length_of_case(i));
            it.to[it.len] = 0xA5;
            assert_true(gcm_open(&it.key, width, it.nonce, it.from, it.to, it.len));
            assert_memory_equal(it.to, plain, it.len);
            assert_int_equal(it.to[it.len], 0xA5);
        }
    }
}

TEST(gcm_refuses_any_flipped_byte_and_leaves_no_plaintext) {
    static const uint8_t zeros[600];
    for (enum gcm_width width = GCM_NARROW; width <= WIDEST; width++) {
        struct sealed_case it = seal_with_openssl(sizeof zeros);
        for (size_t i = 0; i < it.len + CRYPTO_TAG_BYTES; i++) {
            uint8_t bit = (uint8_t)(1 << unit_random(8));
            ((uint8_t *)it.from)[i] ^= bit;
            assert_false(gcm_open(&it.key, width, it.nonce, it.from, it.to, it.len));
            assert_memory_equal(it.to, zeros, it.len);
            ((uint8_t *)it.from)[i] ^= bit;
        }
        assert_false(gcm_open(&it.key, width, it.nonce + 1, it.from, it.to, it.len));
        assert_false(gcm_open(&it.key, width, it.nonce, it.from, it.to, it.len - 1));
        assert_true(gcm_open(&it.key, width, it.nonce, it.from, it.to, it.len));
    }
}
