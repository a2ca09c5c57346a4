#include "enclave/net/key_check.h"

#include "enclave/task/task.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <string.h>

#define RSA_EXPONENT_MAX_BITS 32
// Key generators differ by a few bits in how evenly they split the modulus.
#define RSA_PRIME_SLACK_BITS 64
#define NOT_ITS_KEY "the key is not the one of the first certificate; the chain must start with your own certificate"

DEFINE_FREEP(PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free)
DEFINE_FREEP(EVP_MD_CTX, EVP_MD_CTX_free)

// 0 if the key has no such number.
static int bits_of(const EVP_PKEY *key, const char *name) {
    BIGNUM *number = NULL;
    int bits = EVP_PKEY_get_bn_param(key, name, &number) ? BN_num_bits(number) : 0;
    BN_clear_free(number);
    ERR_clear_error();
    return bits;
}

static bool is_supported(const EVP_PKEY *key) {
    char curve[16] = "";
    switch (key ? EVP_PKEY_get_base_id(key) : EVP_PKEY_NONE) {
    case EVP_PKEY_RSA:
        return EVP_PKEY_get_bits(key) >= KEY_RSA_MIN_BITS && EVP_PKEY_get_bits(key) <= KEY_RSA_MAX_BITS &&
               bits_of(key, OSSL_PKEY_PARAM_RSA_E) <= RSA_EXPONENT_MAX_BITS;
    case EVP_PKEY_EC:
        return EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) &&
               (strcmp(curve, SN_X9_62_prime256v1) == 0 || strcmp(curve, SN_secp384r1) == 0);
    case EVP_PKEY_ED25519:
        return true;
    default:
        return false;
    }
}

static bool has_ordinary_numbers(const EVP_PKEY *rsa) {
    static const char *const halves[] = {OSSL_PKEY_PARAM_RSA_FACTOR1, OSSL_PKEY_PARAM_RSA_FACTOR2,
                                         OSSL_PKEY_PARAM_RSA_EXPONENT1, OSSL_PKEY_PARAM_RSA_EXPONENT2,
                                         OSSL_PKEY_PARAM_RSA_COEFFICIENT1};
    int bits = EVP_PKEY_get_bits(rsa);
    bool is_ordinary = bits_of(rsa, OSSL_PKEY_PARAM_RSA_D) <= bits && !bits_of(rsa, OSSL_PKEY_PARAM_RSA_FACTOR3);
    for (size_t i = 0; is_ordinary && i < COUNT_OF(halves); i++) {
        int half_bits = bits_of(rsa, halves[i]);
        is_ordinary = half_bits && half_bits <= bits / 2 + RSA_PRIME_SLACK_BITS;
    }
    return is_ordinary;
}

// Merely reading a key of another kind, such as DSA, can exponentiate with its numbers.
static EVP_PKEY *read_as(int kind, struct slice der) {
    const uint8_t *start = der.data;
    DEFER(PKCS8_PRIV_KEY_INFO_freep) PKCS8_PRIV_KEY_INFO *wrapped =
        d2i_PKCS8_PRIV_KEY_INFO(NULL, &start, (long)der.len);
    const ASN1_OBJECT *algorithm = NULL;
    if (wrapped && (!PKCS8_pkey_get0(&algorithm, NULL, NULL, NULL, wrapped) || OBJ_obj2nid(algorithm) != kind)) {
        return NULL;
    }
    return d2i_PrivateKey(kind, NULL, &der.data, (long)der.len);
}

// A key file carries its own copy of the public half, so comparing that proves nothing about the private one.
static bool signs_for(EVP_PKEY *key, EVP_PKEY *public_key) {
    const struct slice text = SLICE("cloister key check");
    const EVP_MD *hash = EVP_PKEY_get_base_id(key) == EVP_PKEY_ED25519 ? NULL : EVP_sha256();
    uint8_t signature[KEY_RSA_MAX_BITS / 8];
    size_t len = sizeof signature;
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *signing = EVP_MD_CTX_new();
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *verifying = EVP_MD_CTX_new();
    return signing && verifying && EVP_DigestSignInit(signing, NULL, hash, NULL, key) == 1 &&
           EVP_DigestSign(signing, signature, &len, text.data, text.len) == 1 &&
           EVP_DigestVerifyInit(verifying, NULL, hash, NULL, public_key) == 1 &&
           EVP_DigestVerify(verifying, signature, len, text.data, text.len) == 1;
}

// OpenSSL's error queue is shared by all tasks, so it is cleared before any other runs.
static result end_part(bool is_passed, enum err_code code, const char *refusal, struct err *err) {
    ERR_clear_error();
    REQUIRE(is_passed, err, code, "%s", refusal);
    return task_step(TASK_SLICE_NS, err);
}

result key_read_for(const X509 *leaf, struct slice der, EVP_PKEY **out, struct err *err) {
    EVP_PKEY *public_key = X509_get0_pubkey(leaf);
    TRY(end_part(is_supported(public_key), ERR_UNSUPPORTED,
                 "the certificate's key must be RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519", err));
    int kind = EVP_PKEY_get_base_id(public_key);
    *out = read_as(kind, der);
    TRY(end_part(*out && EVP_PKEY_eq(*out, public_key) == 1, ERR_MALFORMED, NOT_ITS_KEY, err));
    TRY(end_part(kind != EVP_PKEY_RSA || has_ordinary_numbers(*out), ERR_UNSUPPORTED,
                 "an RSA key must have two primes of about the same size", err));
    return end_part(signs_for(*out, public_key), ERR_MALFORMED, "the key is damaged: its signatures do not verify",
                    err);
}
