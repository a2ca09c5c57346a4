#include "enclave/trust/crypto.h"

#include "enclave/memory/heap.h"
#include "enclave/memory/overdraft.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <string.h>
#include <time.h>

#define NONCE_BYTES 12

// Looking an algorithm up costs more than using it on a small message.
static EVP_MD *sha256;
static EVP_CIPHER *aes_gcm;
static EVP_KDF *hkdf;

// OpenSSL keeps buffers beyond the task that caused them, and fails a whole connection if one is refused. So its memory
// is the runtime's, and tenants are charged an estimate for each connection.
static void *runtime_realloc(void *block, size_t bytes, const char *file, int line) {
    (void)file, (void)line;
    HEAP_RUNTIME_PAYS;
    return realloc(block, bytes);
}

static void *runtime_malloc(size_t bytes, const char *file, int line) {
    return runtime_realloc(NULL, bytes, file, line);
}

result crypto_init(struct err *err) {
    CRYPTO_set_mem_functions(runtime_malloc, runtime_realloc, NULL);
    // gmtime would otherwise open the time zone's file on first use, which the lockdown forbids.
    tzset();
    uint8_t seed = 0;
    bool is_ready =
        OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL) &&
        (sha256 = EVP_MD_fetch(NULL, "SHA256", NULL)) && (aes_gcm = EVP_CIPHER_fetch(NULL, "AES-256-GCM", NULL)) &&
        (hkdf = EVP_KDF_fetch(NULL, "HKDF", NULL)) && RAND_bytes(&seed, 1) == 1 && RAND_priv_bytes(&seed, 1) == 1;
    return is_ready ? OK : crypto_failure(ERR_INTERNAL, "cannot start OpenSSL", err);
}

result crypto_failure(enum err_code code, const char *what, struct err *err) {
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return FAIL(err, code, "%s: %s", what, reason ? reason : "no reason was given");
}

void crypto_random(void *out, size_t len) {
    // The generator needs a small block whenever it reseeds.
    overdraft_open();
    ASSERT(RAND_priv_bytes_ex(NULL, out, len, 0) == 1);
    overdraft_close();
}

void key_wipe(struct key *key) {
    explicit_bzero(key, sizeof *key);
}

result key_derive(const struct key *parent, const char *purpose, struct slice context, struct key *out,
                  struct err *err) {
    DEFER(buf_free) struct buf info = buf_with_limit(KIB);
    buf_put_prefixed(&info, slice_from_text(purpose));
    buf_put(&info, context);
    TRY(buf_finish(&info, "a key's context", err));
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)parent->bytes, sizeof parent->bytes),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, info.data, info.len),
        OSSL_PARAM_construct_end(),
    };
    EVP_KDF_CTX *derivation = EVP_KDF_CTX_new(hkdf);
    bool is_derived = derivation && EVP_KDF_derive(derivation, out->bytes, sizeof out->bytes, parameters) == 1;
    EVP_KDF_CTX_free(derivation);
    return is_derived ? OK : crypto_failure(ERR_MEMORY, "cannot derive a key", err);
}

result crypto_hash(struct slice bytes, struct digest *out, struct err *err) {
    bool is_hashed = EVP_Digest(bytes.data, bytes.len, out->bytes, NULL, sha256, NULL);
    return is_hashed ? OK : crypto_failure(ERR_MEMORY, "cannot hash", err);
}

bool digest_equal(const struct digest *a, const struct digest *b) {
    return CRYPTO_memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

result hasher_begin(struct hasher *hasher, struct err *err) {
    hasher->context = EVP_MD_CTX_new();
    bool is_ready = hasher->context && EVP_DigestInit_ex(hasher->context, sha256, NULL);
    return is_ready ? OK : crypto_failure(ERR_MEMORY, "cannot hash", err);
}

void hasher_put(struct hasher *hasher, struct slice bytes) {
    ASSERT(EVP_DigestUpdate(hasher->context, bytes.data, bytes.len));
}

struct digest hasher_end(struct hasher *hasher) {
    struct digest digest;
    ASSERT(EVP_DigestFinal_ex(hasher->context, digest.bytes, NULL));
    return digest;
}

void hasher_free(struct hasher *hasher) {
    EVP_MD_CTX_free(TAKE(hasher->context));
}

result cipher_init(struct cipher *cipher, const struct key *key, struct err *err) {
    cipher->context = EVP_CIPHER_CTX_new();
    bool is_ready = cipher->context && EVP_EncryptInit_ex(cipher->context, aes_gcm, NULL, key->bytes, NULL);
    return is_ready ? OK : crypto_failure(ERR_MEMORY, "cannot set up a cipher", err);
}

void cipher_free(struct cipher *cipher) {
    EVP_CIPHER_CTX_free(TAKE(cipher->context));
}

// Once a context exists, none of these calls allocates, so a failure is our own bug.
static void run(struct cipher *cipher, bool encrypts, uint64_t nonce, struct slice bound, uint8_t *bytes, size_t len) {
    uint8_t iv[NONCE_BYTES] = {0};
    memcpy(iv, &nonce, sizeof nonce);
    int done = 0;
    ASSERT(len <= INT32_MAX && bound.len <= INT32_MAX);
    ASSERT(EVP_CipherInit_ex(cipher->context, NULL, NULL, NULL, iv, encrypts));
    ASSERT(!bound.len || EVP_CipherUpdate(cipher->context, NULL, &done, bound.data, (int)bound.len));
    ASSERT(!len || EVP_CipherUpdate(cipher->context, bytes, &done, bytes, (int)len));
}

void cipher_seal(struct cipher *cipher, uint64_t nonce, struct slice bound, uint8_t *bytes, size_t len,
                 uint8_t tag[CRYPTO_TAG_BYTES]) {
    run(cipher, true, nonce, bound, bytes, len);
    int done = 0;
    ASSERT(EVP_CipherFinal_ex(cipher->context, tag, &done));
    ASSERT(EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_GET_TAG, CRYPTO_TAG_BYTES, tag));
}

bool cipher_open(struct cipher *cipher, uint64_t nonce, struct slice bound, uint8_t *bytes, size_t len,
                 const uint8_t tag[CRYPTO_TAG_BYTES]) {
    run(cipher, false, nonce, bound, bytes, len);
    ASSERT(EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_SET_TAG, CRYPTO_TAG_BYTES, (void *)tag));
    uint8_t nothing[CRYPTO_TAG_BYTES];
    int done = 0;
    if (EVP_CipherFinal_ex(cipher->context, nothing, &done)) {
        return true;
    }
    ERR_clear_error();
    if (len) {
        explicit_bzero(bytes, len);
    }
    return false;
}
