#include "attest/ecdsa.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>

#define HALF (ECDSA_BYTES / 2)
#define DER_MAX_BYTES 72

DEFINE_FREEP(EVP_MD_CTX, EVP_MD_CTX_free)
DEFINE_FREEP(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
DEFINE_FREEP(ECDSA_SIG, ECDSA_SIG_free)
DEFINE_FREEP(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)
DEFINE_FREEP(OSSL_PARAM, OSSL_PARAM_free)

EVP_PKEY *ecdsa_key_new(struct slice point, const BIGNUM *secret) {
    uint8_t encoded[1 + ECDSA_BYTES] = {POINT_CONVERSION_UNCOMPRESSED};
    DEFER(OSSL_PARAM_BLD_freep) OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    bool is_built = builder && slice_take_copy(&point, encoded + 1, ECDSA_BYTES) &&
                    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, "prime256v1", 0) &&
                    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, encoded, sizeof encoded) &&
                    (!secret || OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_PRIV_KEY, secret));
    DEFER(OSSL_PARAM_freep) OSSL_PARAM *parameters = is_built ? OSSL_PARAM_BLD_to_param(builder) : NULL;
    DEFER(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
    EVP_PKEY *key = NULL;
    if (!parameters || !context || EVP_PKEY_fromdata_init(context) != 1 ||
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parameters) != 1) {
        ERR_clear_error();
        return NULL;
    }
    return key;
}

// Returns the length, or 0.
static int encode_signature(struct slice signature, uint8_t out[DER_MAX_BYTES]) {
    DEFER(ECDSA_SIG_freep) ECDSA_SIG *pair = signature.len == ECDSA_BYTES ? ECDSA_SIG_new() : NULL;
    if (!pair) {
        return 0;
    }
    BIGNUM *r = BN_bin2bn(signature.data, HALF, NULL);
    BIGNUM *s = BN_bin2bn(signature.data + HALF, HALF, NULL);
    if (!ECDSA_SIG_set0(pair, r, s)) {
        BN_free(r);
        BN_free(s);
        return 0;
    }
    return i2d_ECDSA_SIG(pair, &out);
}

bool ecdsa_verify(EVP_PKEY *key, struct slice message, struct slice signature) {
    uint8_t der[DER_MAX_BYTES];
    int der_len = encode_signature(signature, der);
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool is_valid = key && der_len > 0 && context &&
                    EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
                    EVP_DigestVerify(context, der, (size_t)der_len, message.data, message.len) == 1;
    ERR_clear_error();
    return is_valid;
}

bool ecdsa_sign(EVP_PKEY *key, struct slice message, uint8_t out[ECDSA_BYTES]) {
    uint8_t der[DER_MAX_BYTES];
    size_t der_len = sizeof der;
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!key || !context || EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) != 1 ||
        EVP_DigestSign(context, der, &der_len, message.data, message.len) != 1) {
        ERR_clear_error();
        return false;
    }
    const uint8_t *start = der;
    DEFER(ECDSA_SIG_freep) ECDSA_SIG *pair = d2i_ECDSA_SIG(NULL, &start, (long)der_len);
    return pair && BN_bn2binpad(ECDSA_SIG_get0_r(pair), out, HALF) == HALF &&
           BN_bn2binpad(ECDSA_SIG_get0_s(pair), out + HALF, HALF) == HALF;
}

result digest_pair(const EVP_MD *type, struct slice first, struct slice second, uint8_t *out, struct err *err) {
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *context = EVP_MD_CTX_new();
    REQUIRE_MEMORY(context && EVP_DigestInit_ex(context, type, NULL) &&
                       EVP_DigestUpdate(context, first.data, first.len) &&
                       EVP_DigestUpdate(context, second.data, second.len) && EVP_DigestFinal_ex(context, out, NULL),
                   err);
    return OK;
}
