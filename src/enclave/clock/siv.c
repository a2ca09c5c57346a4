#include "enclave/clock/siv.h"

#include <openssl/err.h>
#include <string.h>

#define BLOCK_BYTES 16

DEFINE_FREEP(EVP_CIPHER, EVP_CIPHER_free)
DEFINE_FREEP(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

// Under the first half of the key.
static bool cmac(const struct key *key, struct slice bytes, uint8_t out[BLOCK_BYTES]) {
    return EVP_Q_mac(NULL, "CMAC", NULL, "AES-128-CBC", NULL, key->bytes, sizeof key->bytes / 2, bytes.data, bytes.len,
                     out, BLOCK_BYTES, NULL);
}

// block = dbl(block) xor other, without a branch on either (RFC 5297, 2.3).
static void double_and_add(uint8_t block[BLOCK_BYTES], const uint8_t other[BLOCK_BYTES]) {
    unsigned carry = (block[0] >> 7) * 0x87U;
    for (size_t i = BLOCK_BYTES; i--;) {
        unsigned shifted = (unsigned)block[i] << 1;
        block[i] = (uint8_t)(shifted ^ carry ^ other[i]);
        carry = shifted >> 8;
    }
}

// OpenSSL 3.0's AES-SIV takes an empty plaintext for no call at all, and computes no tag. Every NTS request has one, so
// this is S2V (RFC 5297, 2.4) for that one case.
result siv_authenticate(const struct key *key, struct slice bound, struct slice nonce, uint8_t tag[SIV_TAG_BYTES],
                        struct err *err) {
    static const uint8_t zero[BLOCK_BYTES] = {0};
    static const uint8_t padded_plaintext[BLOCK_BYTES] = {0x80};
    uint8_t sums[3][BLOCK_BYTES] = {0};
    bool is_done = cmac(key, SLICE_OF(zero), sums[0]) && cmac(key, bound, sums[1]) && cmac(key, nonce, sums[2]);
    double_and_add(sums[0], sums[1]);
    double_and_add(sums[0], sums[2]);
    double_and_add(sums[0], padded_plaintext);
    is_done = is_done && cmac(key, SLICE_OF(sums[0]), tag);
    explicit_bzero(sums, sizeof sums);
    return is_done ? OK : crypto_failure(ERR_INTERNAL, "cannot compute a CMAC", err);
}

static bool decrypt(const struct key *key, struct slice bound, struct slice nonce, uint8_t tag[SIV_TAG_BYTES],
                    struct slice ciphertext, uint8_t *plain) {
    DEFER(EVP_CIPHER_freep) EVP_CIPHER *siv = EVP_CIPHER_fetch(NULL, "AES-128-SIV", NULL);
    DEFER(EVP_CIPHER_CTX_freep) EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int len = 0;
    return siv && context && EVP_DecryptInit_ex2(context, siv, key->bytes, NULL, NULL) &&
           EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, SIV_TAG_BYTES, tag) > 0 &&
           EVP_DecryptUpdate(context, NULL, &len, bound.data, (int)bound.len) &&
           EVP_DecryptUpdate(context, NULL, &len, nonce.data, (int)nonce.len) &&
           EVP_DecryptUpdate(context, plain, &len, ciphertext.data, (int)ciphertext.len) &&
           EVP_DecryptFinal_ex(context, plain, &len);
}

result siv_open(const struct key *key, struct slice bound, struct slice nonce, struct slice sealed, struct buf *out,
                struct err *err) {
    uint8_t tag[SIV_TAG_BYTES];
    bool is_authentic = bound.len && nonce.len && slice_take_copy(&sealed, tag, sizeof tag);
    buf_clear(out);
    if (is_authentic && sealed.len) {
        uint8_t *plain = buf_extend(out, sealed.len);
        TRY(buf_finish(out, "the encrypted part", err));
        is_authentic = decrypt(key, bound, nonce, tag, sealed, plain);
        ERR_clear_error();
    } else if (is_authentic) {
        uint8_t expected[SIV_TAG_BYTES];
        TRY(siv_authenticate(key, bound, nonce, expected, err));
        is_authentic = CRYPTO_memcmp(tag, expected, sizeof tag) == 0;
    }
    REQUIRE(is_authentic, err, ERR_DENIED, "the reply is not authentic");
    return OK;
}
