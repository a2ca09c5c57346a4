#include "client/credentials.h"

#include "local/certs.h"
#include "local/file.h"

#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>
#include <string.h>

#define SECRET_PREFIX "cloister-secret-"
#define TOKEN_PREFIX "cloister-tenant-"
#define KEY_BYTES 32

DEFINE_FREEP(EVP_KDF, EVP_KDF_free)
DEFINE_FREEP(EVP_KDF_CTX, EVP_KDF_CTX_free)
DEFINE_FREEP(EVP_PKEY_CTX, EVP_PKEY_CTX_free)

struct key {
    uint8_t bytes[KEY_BYTES];
};

static void key_wipe(struct key *key) {
    explicit_bzero(key, sizeof *key);
}

void token_wipe(struct token *token) {
    explicit_bzero(token, sizeof *token);
}

// Appends to a C string that has room. A buf would leave copies on the heap.
static void append_hex(char *text, const uint8_t bytes[KEY_BYTES]) {
    char *end = text + strlen(text);
    for (size_t i = 0; i < KEY_BYTES; i++) {
        (void)snprintf(end + 2 * i, sizeof "ff", "%02x", bytes[i]);
    }
}

static bool derive(const struct key *secret, const char *info, struct key *out) {
    DEFER(EVP_KDF_freep) EVP_KDF *hkdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
    DEFER(EVP_KDF_CTX_freep) EVP_KDF_CTX *context = hkdf ? EVP_KDF_CTX_new(hkdf) : NULL;
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)secret->bytes, KEY_BYTES),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (void *)info, strlen(info)),
        OSSL_PARAM_construct_end(),
    };
    return context && EVP_KDF_derive(context, out->bytes, KEY_BYTES, parameters) == 1;
}

static EVP_PKEY *derive_recovery_pair(const struct key *secret) {
    DEFER(key_wipe) struct key private_key = {0};
    return derive(secret, "cloister tenant recovery v1", &private_key)
               ? EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, private_key.bytes, KEY_BYTES)
               : NULL;
}

static bool derive_recovery_public_key(const struct key *secret, struct key *out) {
    DEFER(EVP_PKEY_freep) EVP_PKEY *pair = derive_recovery_pair(secret);
    return pair && EVP_PKEY_get_raw_public_key(pair, out->bytes, &(size_t){KEY_BYTES}) == 1;
}

static result derive_token(const struct key *secret, struct token *token, struct err *err) {
    DEFER(key_wipe) struct key proof = {0};
    struct key recovery;
    REQUIRE(derive(secret, "cloister tenant token v1", &proof) && derive_recovery_public_key(secret, &recovery), err,
            ERR_INTERNAL, "cannot derive the token");
    *token = (struct token){TOKEN_PREFIX};
    append_hex(token->text, proof.bytes);
    append_hex(token->text, recovery.bytes);
    return OK;
}

static struct tenant_id format_id(const uint8_t bytes[TENANT_ID_BYTES]) {
    struct tenant_id id = {""};
    append_hex(id.text, bytes);
    return id;
}

result credentials_create(const char *path, struct tenant_id *id, struct err *err) {
    DEFER(key_wipe) struct key secret = {0};
    REQUIRE(RAND_priv_bytes(secret.bytes, KEY_BYTES) == 1, err, ERR_INTERNAL, "no random bytes for the secret");
    DEFER(token_wipe) struct token token = {0};
    TRY(derive_token(&secret, &token, err));
    uint8_t hash[TENANT_ID_BYTES];
    REQUIRE(EVP_Digest(token.text, strlen(token.text), hash, NULL, EVP_sha256(), NULL), err, ERR_INTERNAL,
            "cannot derive the id");
    *id = format_id(hash);
    DEFER(token_wipe) struct token line = {SECRET_PREFIX};
    append_hex(line.text, secret.bytes);
    line.text[strlen(line.text)] = '\n';
    return file_create(path, slice_from_text(line.text), FILE_MODE_SECRET, err);
}

// Whatever resembles a secret is treated as one, so that a damaged one is never sent as a token.
static bool resembles_secret(const char *text) {
    return strcasestr(text, SECRET_PREFIX) != NULL;
}

static result parse_secret(const struct token *word, const char *path, struct key *secret, struct err *err) {
    struct slice digits = slice_from_text(word->text);
    REQUIRE(slice_skip_prefix(&digits, SECRET_PREFIX) && slice_to_bytes_from_hex(digits, secret->bytes, KEY_BYTES), err,
            ERR_MALFORMED, "the secret in %s is damaged: it should be " SECRET_PREFIX " and 64 hex digits", path);
    return OK;
}

result credentials_read_token(const char *path, struct token *token, struct err *err) {
    DEFER(token_wipe) struct token word = {0};
    TRY(file_read_word(path, word.text, sizeof word.text, err));
    if (!resembles_secret(word.text)) {
        *token = word;
        return OK;
    }
    DEFER(key_wipe) struct key secret = {0};
    TRY(parse_secret(&word, path, &secret, err));
    return derive_token(&secret, token, err);
}

static bool exchange(const struct key *secret, const struct key *share, struct key *shared) {
    DEFER(EVP_PKEY_freep) EVP_PKEY *ours = derive_recovery_pair(secret);
    DEFER(EVP_PKEY_freep) EVP_PKEY *theirs =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, share->bytes, KEY_BYTES);
    DEFER(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *context = ours && theirs ? EVP_PKEY_CTX_new(ours, NULL) : NULL;
    return context && EVP_PKEY_derive_init(context) == 1 && EVP_PKEY_derive_set_peer(context, theirs) == 1 &&
           EVP_PKEY_derive(context, shared->bytes, &(size_t){KEY_BYTES}) == 1;
}

result credentials_answer_share(const char *path, const char *share, struct token *answer, struct err *err) {
    DEFER(token_wipe) struct token word = {0};
    DEFER(key_wipe) struct key secret = {0};
    DEFER(key_wipe) struct key shared = {0};
    struct key theirs;
    TRY(file_read_word(path, word.text, sizeof word.text, err));
    REQUIRE(resembles_secret(word.text), err, ERR_DENIED,
            "%s holds a token, and recovering takes the secret that `cloister tenant new` wrote", path);
    TRY(parse_secret(&word, path, &secret, err));
    REQUIRE(slice_to_bytes_from_hex(slice_from_text(share), theirs.bytes, KEY_BYTES) &&
                exchange(&secret, &theirs, &shared),
            err, ERR_MALFORMED, "the server's recovery share is not an X25519 key");
    *answer = (struct token){""};
    append_hex(answer->text, shared.bytes);
    return OK;
}

result credentials_parse_id(struct slice text, struct tenant_id *id, struct err *err) {
    uint8_t bytes[TENANT_ID_BYTES];
    REQUIRE(slice_to_bytes_from_hex(slice_trim(text), bytes, sizeof bytes), err, ERR_MALFORMED,
            "a tenant's id is the 64 hex digits that `cloister tenant new` prints, not its secret or its token");
    *id = format_id(bytes);
    return OK;
}
