// OpenSSL's error queue is shared by all tasks, so each failure is read before the next step.
#include "enclave/guest/algorithms.h"

#include "enclave/task/task.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <string.h>

#define PIECE_BYTES (8 * KIB)
#define SETUP_COST_NS (2 * NS_PER_US)
// Without the CPU's SHA extensions.
#define HASH_COST_NS_PER_BYTE 2

DEFINE_FREEP(BIGNUM, BN_clear_free)
DEFINE_FREEP(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)
DEFINE_FREEP(EVP_MAC, EVP_MAC_free)
DEFINE_FREEP(EVP_MAC_CTX, EVP_MAC_CTX_free)
DEFINE_FREEP(EVP_MD_CTX, EVP_MD_CTX_free)
DEFINE_FREEP(EVP_PKEY, EVP_PKEY_free)
DEFINE_FREEP(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
DEFINE_FREEP(OSSL_PARAM, OSSL_PARAM_free)
DEFINE_FREEP(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

static const struct {
    const char *name;
    const EVP_MD *(*get)(void);
} hashes[] = {{"SHA256", EVP_sha256}, {"SHA384", EVP_sha384}, {"SHA512", EVP_sha512}};

static const struct {
    const char *name;
    size_t number_bytes;
    uint64_t cost_ns;
} curves[] = {{"P-256", 32, 100 * NS_PER_US}, {"P-384", 48, NS_PER_MS}};

static result end_step(bool is_done, const char *what, uint64_t cost_ns, struct err *err) {
    TRY(is_done ? OK : crypto_failure(ERR_INTERNAL, what, err));
    return task_step(cost_ns, err);
}

void short_bytes_wipe(struct short_bytes *bytes) {
    explicit_bzero(bytes, sizeof *bytes);
}

size_t hash_size(enum hash hash) {
    return (size_t)EVP_MD_get_size(hashes[hash].get());
}

result hash_compute(enum hash hash, struct slice data, struct short_bytes *out, struct err *err) {
    const char *what = "cannot hash";
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *context = EVP_MD_CTX_new();
    TRY(end_step(context && EVP_DigestInit_ex(context, hashes[hash].get(), NULL), what, SETUP_COST_NS, err));
    while (data.len) {
        struct slice piece = slice_take_up_to(&data, PIECE_BYTES);
        TRY(end_step(EVP_DigestUpdate(context, piece.data, piece.len), what, HASH_COST_NS_PER_BYTE * piece.len, err));
    }
    out->len = hash_size(hash);
    return end_step(EVP_DigestFinal_ex(context, out->data, NULL), what, 0, err);
}

result hmac_compute(enum hash hash, struct slice key, struct slice data, struct short_bytes *out, struct err *err) {
    const char *what = "cannot compute an HMAC";
    DEFER(EVP_MAC_freep) EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    DEFER(EVP_MAC_CTX_freep) EVP_MAC_CTX *context = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)hashes[hash].name, 0),
        OSSL_PARAM_construct_end(),
    };
    TRY(end_step(context && EVP_MAC_init(context, key.data, key.len, parameters), what, SETUP_COST_NS, err));
    while (data.len) {
        struct slice piece = slice_take_up_to(&data, PIECE_BYTES);
        TRY(end_step(EVP_MAC_update(context, piece.data, piece.len), what, HASH_COST_NS_PER_BYTE * piece.len, err));
    }
    return end_step(EVP_MAC_final(context, out->data, &out->len, sizeof out->data), what, 0, err);
}

// Each piece goes through scratch memory, because a guest can make `out` overlap the input.
static result gcm_run(EVP_CIPHER_CTX *context, bool encrypts, const struct gcm_message *message, struct slice input,
                      uint8_t *out, struct err *err) {
    const char *what = "cannot run AES-GCM";
    DEFER(freep) uint8_t *scratch = malloc(min_u64(input.len + 1, PIECE_BYTES));
    REQUIRE_MEMORY(context && scratch, err);
    TRY(end_step(EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, message->key, message->iv, encrypts), what,
                 SETUP_COST_NS, err));
    int done = 0;
    for (struct slice aad = message->aad; aad.len;) {
        struct slice piece = slice_take_up_to(&aad, PIECE_BYTES);
        TRY(end_step(EVP_CipherUpdate(context, NULL, &done, piece.data, (int)piece.len), what,
                     crypto_cost_ns(piece.len), err));
    }
    for (size_t offset = 0; input.len; offset += PIECE_BYTES) {
        struct slice piece = slice_take_up_to(&input, PIECE_BYTES);
        TRY(end_step(EVP_CipherUpdate(context, scratch, &done, piece.data, (int)piece.len), what,
                     crypto_cost_ns(piece.len), err));
        if (out) {
            memcpy(out + offset, scratch, piece.len);
        }
    }
    return OK;
}

result gcm_encrypt(const struct gcm_message *message, uint8_t *out, struct err *err) {
    DEFER(EVP_CIPHER_CTX_freep) EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    TRY(gcm_run(context, true, message, message->input, out, err));
    uint8_t *tag = out + message->input.len;
    int done = 0;
    return end_step(EVP_CipherFinal_ex(context, tag, &done) &&
                        EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, CRYPTO_TAG_BYTES, tag) > 0,
                    "cannot encrypt", 0, err);
}

result gcm_decrypt(const struct gcm_message *message, uint8_t *out, struct err *err) {
    struct slice rest = message->input;
    REQUIRE(rest.len >= CRYPTO_TAG_BYTES, err, ERR_MALFORMED,
            "decryption failed: the ciphertext is shorter than a tag");
    struct slice ciphertext = slice_take_up_to(&rest, rest.len - CRYPTO_TAG_BYTES);
    uint8_t tag[CRYPTO_TAG_BYTES];
    ASSERT(slice_take_copy(&rest, tag, sizeof tag));
    DEFER(EVP_CIPHER_CTX_freep) EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    TRY(gcm_run(context, false, message, ciphertext, out, err));
    int done = 0;
    bool is_authentic = EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, sizeof tag, tag) > 0 &&
                        EVP_CipherFinal_ex(context, tag, &done);
    ERR_clear_error();
    REQUIRE(is_authentic, err, ERR_MALFORMED, "decryption failed: the key, IV, associated data or ciphertext is wrong");
    return OK;
}

size_t pair_size(enum curve curve) {
    return 3 * curves[curve].number_bytes + 1;
}

struct slice pair_point(enum curve curve, struct slice pair) {
    slice_take_up_to(&pair, curves[curve].number_bytes);
    return pair;
}

result pair_generate(enum curve curve, struct short_bytes *pair, struct err *err) {
    size_t number_bytes = curves[curve].number_bytes;
    size_t point_bytes = 0;
    DEFER(EVP_PKEY_freep) EVP_PKEY *key = EVP_EC_gen(curves[curve].name);
    DEFER(BN_clear_freep) BIGNUM *number = NULL;
    pair->len = pair_size(curve);
    bool is_made = key && EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_PRIV_KEY, &number) &&
                   BN_bn2binpad(number, pair->data, (int)number_bytes) > 0 &&
                   EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, pair->data + number_bytes,
                                                   pair->len - number_bytes, &point_bytes);
    return end_step(is_made, "cannot make a signing key", curves[curve].cost_ns, err);
}

// NULL on failure. OpenSSL's memory is charged to nobody, so a key is in its form only while it is used.
static EVP_PKEY_CTX *open_pair(enum curve curve, struct slice pair) {
    struct slice point = pair_point(curve, pair);
    DEFER(BN_clear_freep) BIGNUM *number = BN_bin2bn(pair.data, (int)curves[curve].number_bytes, NULL);
    DEFER(OSSL_PARAM_BLD_freep) OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    bool is_described = number && builder &&
                        OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, curves[curve].name, 0) &&
                        OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_PRIV_KEY, number) &&
                        OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.data, point.len);
    DEFER(OSSL_PARAM_freep) OSSL_PARAM *parameters = is_described ? OSSL_PARAM_BLD_to_param(builder) : NULL;
    DEFER(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
    DEFER(EVP_PKEY_freep) EVP_PKEY *key = NULL;
    bool is_made = parameters && maker && EVP_PKEY_fromdata_init(maker) == 1 &&
                   EVP_PKEY_fromdata(maker, &key, EVP_PKEY_KEYPAIR, parameters) == 1;
    return is_made ? EVP_PKEY_CTX_new(key, NULL) : NULL;
}

result pair_sign(enum curve curve, struct slice pair, struct slice data, struct short_bytes *signature,
                 struct err *err) {
    struct short_bytes hash;
    TRY(hash_compute((enum hash)curve, data, &hash, err));
    DEFER(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *context = open_pair(curve, pair);
    signature->len = sizeof signature->data;
    return end_step(context && EVP_PKEY_sign_init(context) == 1 &&
                        EVP_PKEY_sign(context, signature->data, &signature->len, hash.data, hash.len) == 1,
                    "cannot sign", curves[curve].cost_ns, err);
}

result pair_verify(enum curve curve, struct slice pair, struct slice data, struct slice signature, bool *is_valid,
                   struct err *err) {
    struct short_bytes hash;
    TRY(hash_compute((enum hash)curve, data, &hash, err));
    DEFER(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *context = open_pair(curve, pair);
    TRY(context && EVP_PKEY_verify_init(context) == 1 ? OK : crypto_failure(ERR_INTERNAL, "cannot verify", err));
    // OpenSSL would parse and copy numbers of any length.
    *is_valid = signature.len <= sizeof hash.data &&
                EVP_PKEY_verify(context, signature.data, signature.len, hash.data, hash.len) == 1;
    ERR_clear_error();
    return task_step(curves[curve].cost_ns, err);
}
