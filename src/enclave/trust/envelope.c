#include "enclave/trust/envelope.h"

#define SALT_BYTES 32

static result cipher_for(const struct key *key, const char *purpose, struct slice salt, struct cipher *cipher,
                         struct err *err) {
    DEFER(key_wipe) struct key own = {0};
    TRY(key_derive(key, purpose, salt, &own, err));
    return cipher_init(cipher, &own, err);
}

result envelope_seal(const struct key *key, const char *purpose, struct slice plain, struct buf *out, struct err *err) {
    uint8_t salt[SALT_BYTES];
    crypto_random(salt, sizeof salt);
    DEFER(cipher_free) struct cipher cipher = {0};
    TRY(cipher_for(key, purpose, SLICE_OF(salt), &cipher, err));
    if (!buf_reserve(out, sizeof salt + plain.len + CRYPTO_TAG_BYTES)) {
        return buf_finish(out, "a sealed message", err);
    }
    buf_put(out, SLICE_OF(salt));
    uint8_t *bytes = buf_extend(out, 0);
    buf_put(out, plain);
    cipher_seal(&cipher, 0, (struct slice){0}, bytes, plain.len, buf_extend(out, CRYPTO_TAG_BYTES));
    return OK;
}

result envelope_open(const struct key *key, const char *purpose, struct slice sealed, struct buf *out,
                     struct err *err) {
    REQUIRE(sealed.len >= SALT_BYTES + CRYPTO_TAG_BYTES, err, ERR_HOST, "a sealed message is cut short");
    DEFER(cipher_free) struct cipher cipher = {0};
    TRY(cipher_for(key, purpose, slice_take_up_to(&sealed, SALT_BYTES), &cipher, err));
    buf_clear(out);
    buf_put(out, slice_take_up_to(&sealed, sealed.len - CRYPTO_TAG_BYTES));
    TRY(buf_finish(out, "a sealed message", err));
    REQUIRE(cipher_open(&cipher, 0, (struct slice){0}, out->data, out->len, sealed.data), err, ERR_HOST,
            "a sealed message does not open: it was altered, or is not a %s", purpose);
    return OK;
}
