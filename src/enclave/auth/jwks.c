#include "enclave/auth/jwks.h"

#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"
#include "enclave/trust/crypto.h"
#include "wire/base64.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <stdlib.h>

#define COORDINATE_BYTES ((size_t)32)
// The time that a check takes grows with the exponent.
#define EXPONENT_MAX_BYTES 4
// OpenSSL's small blocks for one key.
#define KEY_BYTES (4 * KIB)
#define IMPORT_COST_NS (50 * NS_PER_US)
#define VERIFY_COST_NS (130 * NS_PER_US)

DEFINE_FREEP(BIGNUM, BN_free)
DEFINE_FREEP(ECDSA_SIG, ECDSA_SIG_free)
DEFINE_FREEP(EVP_MD_CTX, EVP_MD_CTX_free)
DEFINE_FREEP(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
DEFINE_FREEP(OSSL_PARAM, OSSL_PARAM_free)
DEFINE_FREEP(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

struct jwk {
    struct list_node node;
    struct buf id;
    enum jwt_algorithm algorithm;
    EVP_PKEY *key;
    struct charge charge;
};

static void jwk_free(struct jwk *key) {
    list_remove(&key->node);
    buf_free(&key->id);
    EVP_PKEY_free(key->key);
    charge_end(&key->charge);
    free(key);
}

DEFINE_FREEP(struct jwk, jwk_free)

void jwks_free(struct jwks *jwks) {
    LIST_EACH (key, &jwks->keys, struct jwk, node) {
        jwk_free(key);
    }
}

void jwks_move(struct jwks *to, struct jwks *from) {
    jwks_free(to);
    LIST_EACH (key, &from->keys, struct jwk, node) {
        list_remove(&key->node);
        list_push(&to->keys, &key->node);
    }
}

// The members of a key that matter here, each empty if it is absent.
struct members {
    struct json_string kty, use, alg, kid, crv, x, y, n, e;
};

static result read_members(struct lookup entry, struct members *out, struct err *err) {
    const struct {
        const char *name;
        struct json_string *string;
    } wanted[] = {{"kty", &out->kty}, {"use", &out->use}, {"alg", &out->alg}, {"kid", &out->kid}, {"crv", &out->crv},
                  {"x", &out->x},     {"y", &out->y},     {"n", &out->n},     {"e", &out->e}};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        TRY(lookup_member_string(entry, wanted[i].name, wanted[i].string, err));
    }
    return OK;
}

// Some issuers pad these, though the standard says not to.
static bool put_decoded(struct buf *out, struct json_string string) {
    DEFER(buf_free) struct buf text = buf_with_limit(KIB);
    lookup_put_string(&text, string);
    struct slice rest = buf_slice(&text);
    task_spend(text.len * BASE64_DIGIT_COST_NS);
    return !text.failure && base64_decode(BASE64_URL, slice_take_field(&rest, '='), out) && !out->failure;
}

static BIGNUM *read_number(struct json_string string, size_t bytes_max) {
    DEFER(buf_free) struct buf bytes = buf_with_limit(bytes_max);
    return put_decoded(&bytes, string) && bytes.len ? BN_bin2bn(bytes.data, (int)bytes.len, NULL) : NULL;
}

static EVP_PKEY *import(const char *type, OSSL_PARAM_BLD *builder) {
    DEFER(OSSL_PARAM_freep) OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);
    DEFER(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    EVP_PKEY *key = NULL;
    bool is_imported = parameters && context && EVP_PKEY_fromdata_init(context) == 1 &&
                       EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters) == 1;
    return is_imported ? key : NULL;
}

// OpenSSL refuses a point that is not on the curve.
static EVP_PKEY *import_p256(const struct members *members, OSSL_PARAM_BLD *builder) {
    DEFER(buf_free) struct buf point = buf_with_limit(1 + 2 * COORDINATE_BYTES);
    buf_put_u8(&point, POINT_CONVERSION_UNCOMPRESSED);
    bool is_whole = json_string_equals(members->crv, SLICE("P-256")) && put_decoded(&point, members->x) &&
                    point.len == 1 + COORDINATE_BYTES && put_decoded(&point, members->y) && point.len == point.limit &&
                    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, "P-256", 0) &&
                    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.data, point.len);
    return is_whole ? import("EC", builder) : NULL;
}

static EVP_PKEY *import_rsa(const struct members *members, OSSL_PARAM_BLD *builder) {
    DEFER(BN_freep) BIGNUM *modulus = read_number(members->n, JWKS_RSA_MAX_BITS / 8 + 1);
    DEFER(BN_freep) BIGNUM *exponent = read_number(members->e, EXPONENT_MAX_BYTES);
    bool is_sound = modulus && exponent && BN_num_bits(modulus) >= JWKS_RSA_MIN_BITS &&
                    BN_num_bits(modulus) <= JWKS_RSA_MAX_BITS && BN_is_odd(exponent) && !BN_is_one(exponent) &&
                    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
                    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
    return is_sound ? import("RSA", builder) : NULL;
}

// A set may hold keys of other kinds and for other uses, which are passed over (RFC 7517, 5).
static result add_key(struct jwks *jwks, const struct members *members, struct account *account, struct err *err) {
    bool is_rsa = json_string_equals(members->kty, SLICE("RSA"));
    enum jwt_algorithm algorithm = is_rsa ? JWT_RS256 : JWT_ES256;
    if ((!is_rsa && !json_string_equals(members->kty, SLICE("EC"))) || members->kid.len > JWKS_KEY_ID_MAX_BYTES ||
        (members->use.len && !json_string_equals(members->use, SLICE("sig"))) ||
        (members->alg.len && !json_string_equals(members->alg, slice_from_text(jwt_algorithm_name(algorithm))))) {
        return OK;
    }
    DEFER(OSSL_PARAM_BLD_freep) OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    DEFER(jwk_freep) struct jwk *key = calloc(1, sizeof *key);
    REQUIRE_MEMORY(key && builder, err);
    TRY(charge_begin(&key->charge, account, KEY_BYTES, err));
    key->id = buf_with_limit(JWKS_KEY_ID_MAX_BYTES);
    lookup_put_string(&key->id, members->kid);
    TRY(buf_finish(&key->id, "a key's id", err));
    key->algorithm = algorithm;
    key->key = is_rsa ? import_rsa(members, builder) : import_p256(members, builder);
    ERR_clear_error();
    if (key->key) {
        REQUIRE(jwks->keys.count < JWKS_KEYS_MAX, err, ERR_LIMIT, "the key set has more keys than the limit of %d",
                JWKS_KEYS_MAX);
        list_push(&jwks->keys, &TAKE(key)->node);
    }
    return task_step(IMPORT_COST_NS, err);
}

result jwks_parse(struct slice document, struct account *account, struct jwks *out, struct err *err) {
    struct lookup value;
    struct lookup_walk walk;
    TRY(lookup_checked_object(document, "the key set", &value, err));
    TRY(lookup_member(value, SLICE("keys"), &value, err));
    TRY(lookup_first(value, &walk, err));
    while (walk.has_item) {
        struct members members;
        TRY(read_members(walk.item, &members, err));
        TRY(add_key(out, &members, account, err));
        TRY(lookup_next(&walk, err));
    }
    REQUIRE(out->keys.count, err, ERR_MALFORMED,
            "the key set has no signing key on P-256, and none for RSA with %d to %d bits", JWKS_RSA_MIN_BITS,
            JWKS_RSA_MAX_BITS);
    return OK;
}

const struct jwk *jwks_find(const struct jwks *jwks, const struct jwt *jwt) {
    LIST_EACH (key, &jwks->keys, struct jwk, node) {
        if (!jwt->key_id.len || slice_equal(buf_slice(&key->id), buf_slice(&jwt->key_id))) {
            return key;
        }
    }
    return NULL;
}

// A JWT has the two numbers of an ECDSA signature side by side (RFC 7518, 3.4), and OpenSSL wants them in DER.
static bool put_ecdsa_der(struct slice signature, struct buf *out) {
    if (signature.len != 2 * COORDINATE_BYTES) {
        return false;
    }
    DEFER(ECDSA_SIG_freep) ECDSA_SIG *pair = ECDSA_SIG_new();
    DEFER(BN_freep) BIGNUM *r = BN_bin2bn(slice_take_up_to(&signature, COORDINATE_BYTES).data, COORDINATE_BYTES, NULL);
    DEFER(BN_freep) BIGNUM *s = BN_bin2bn(signature.data, COORDINATE_BYTES, NULL);
    if (!pair || !r || !s) {
        return false;
    }
    ECDSA_SIG_set0(pair, TAKE(r), TAKE(s));
    int len = i2d_ECDSA_SIG(pair, NULL);
    uint8_t *room = len > 0 ? buf_extend(out, (size_t)len) : NULL;
    return room && i2d_ECDSA_SIG(pair, &room) == len;
}

result jwk_verify(const struct jwk *key, const struct jwt *jwt, struct err *err) {
    REQUIRE(key->algorithm == jwt->algorithm, err, ERR_MALFORMED, "the token says %s, and its key is for %s",
            jwt_algorithm_name(jwt->algorithm), jwt_algorithm_name(key->algorithm));
    DEFER(buf_free) struct buf der = buf_with_limit(KIB);
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *context = EVP_MD_CTX_new();
    REQUIRE_MEMORY(context, err);
    const struct buf *signature = key->algorithm == JWT_ES256 ? &der : &jwt->signature;
    bool is_good =
        (key->algorithm != JWT_ES256 || put_ecdsa_der(buf_slice(&jwt->signature), &der)) &&
        EVP_DigestVerifyInit_ex(context, NULL, "SHA256", NULL, NULL, key->key, NULL) == 1 &&
        EVP_DigestVerify(context, signature->data, signature->len, jwt->signed_part.data, jwt->signed_part.len) == 1;
    ERR_clear_error();
    task_spend(VERIFY_COST_NS + crypto_cost_ns(jwt->signed_part.len));
    REQUIRE(is_good, err, ERR_MALFORMED, "the token's signature is wrong");
    return OK;
}
