#include "enclave/apps/usage.h"
#include "enclave/guest/enclave_os.h"
#include "enclave/task/task.h"

#define RANDOM_MAX_BYTES 65536

// The arguments of `encrypt` and `decrypt`, and then of those that sign and verify. All start with the key's name.
enum {
    CIPHER_IV = 1,
    CIPHER_AAD,
    CIPHER_INPUT,
};

enum {
    SIGNING_ALGORITHM = 1,
    SIGNING_DATA,
    SIGNING_PROOF,
};

static result digest(struct service *service, struct err *err) {
    uint32_t hash = 0;
    struct slice data;
    struct short_bytes out;
    TRY(service_choice(service, 0, &hash, err));
    TRY(service_bytes(service, 1, &data, err));
    TRY(hash_compute(hash, data, &out, err));
    service->guest->usage->crypto_digest_bytes += data.len;
    return service_answer(service, short_slice(&out), err);
}

static result read_message(struct service *service, struct guest_key *key, struct gcm_message *message,
                           struct err *err) {
    struct slice iv;
    TRY(service_bytes(service, CIPHER_IV, &iv, err));
    REQUIRE(iv.len == GCM_IV_BYTES, err, ERR_MALFORMED, "IV must be 12 bytes");
    TRY(service_key(service, key, err));
    REQUIRE(key->kind == GUEST_KEY_AES, err, ERR_NOT_FOUND, "key not found or not a symmetric key");
    *message = (struct gcm_message){key->material.data, iv.data};
    TRY(service_bytes(service, CIPHER_AAD, &message->aad, err));
    return service_bytes(service, CIPHER_INPUT, &message->input, err);
}

// Making room runs the guest, which may move or change the message, so it is read again.
static result make_room(struct service *service, size_t size, struct guest_key *key, struct gcm_message *message,
                        uint8_t **out, struct err *err) {
    size_t input_len = message->input.len;
    struct place_list list;
    TRY(service_in_guest(service, place_list(service->ok, size, &list, err)));
    TRY(read_message(service, key, message, err));
    REQUIRE(message->input.len == input_len, err, ERR_TRAP, "the guest changed an argument while it was in use");
    *out = place_list_bytes(list);
    service->guest->usage->crypto_encdec_bytes += input_len;
    return OK;
}

static result encrypt_message(struct service *service, struct err *err) {
    DEFER(guest_key_wipe) struct guest_key key = {0};
    struct gcm_message message;
    uint8_t *out = NULL;
    TRY(read_message(service, &key, &message, err));
    TRY(make_room(service, message.input.len + CRYPTO_TAG_BYTES, &key, &message, &out, err));
    return gcm_encrypt(&message, out, err);
}

// The tag is checked first, so that a refusal leaves the guest neither plaintext nor memory that it cannot free.
static result decrypt_message(struct service *service, struct err *err) {
    DEFER(guest_key_wipe) struct guest_key key = {0};
    struct gcm_message message;
    uint8_t *out = NULL;
    TRY(read_message(service, &key, &message, err));
    TRY(gcm_decrypt(&message, NULL, err));
    TRY(make_room(service, message.input.len - CRYPTO_TAG_BYTES, &key, &message, &out, err));
    result decrypted = gcm_decrypt(&message, out, err);
    REQUIRE(decrypted.code != ERR_MALFORMED, err, ERR_TRAP, "the guest changed an argument while it was in use");
    return service_in_guest(service, decrypted);
}

static result read_signing(struct service *service, struct guest_key *key, enum curve *curve, struct slice *data,
                           struct err *err) {
    uint32_t asked = 0;
    TRY(service_choice(service, SIGNING_ALGORITHM, &asked, err));
    TRY(service_key(service, key, err));
    TRY(guest_key_curve(key, curve, err));
    REQUIRE(asked == *curve, err, ERR_MALFORMED, "failed to load signing key");
    return service_bytes(service, SIGNING_DATA, data, err);
}

static result sign(struct service *service, struct err *err) {
    DEFER(guest_key_wipe) struct guest_key key = {0};
    enum curve curve = CURVE_P256;
    struct slice data;
    struct short_bytes signature;
    TRY(read_signing(service, &key, &curve, &data, err));
    TRY(pair_sign(curve, short_slice(&key.material), data, &signature, err));
    service->guest->usage->crypto_sign_calls++;
    return service_answer(service, short_slice(&signature), err);
}

static result verify(struct service *service, struct err *err) {
    DEFER(guest_key_wipe) struct guest_key key = {0};
    enum curve curve = CURVE_P256;
    struct slice data;
    struct slice signature;
    bool is_valid = false;
    TRY(read_signing(service, &key, &curve, &data, err));
    TRY(service_bytes(service, SIGNING_PROOF, &signature, err));
    TRY(pair_verify(curve, short_slice(&key.material), data, signature, &is_valid, err));
    service->guest->usage->crypto_verify_calls++;
    place_bool(service->ok, is_valid);
    return OK;
}

static result compute_tag(struct service *service, struct short_bytes *tag, struct err *err) {
    DEFER(guest_key_wipe) struct guest_key key = {0};
    uint32_t hash = 0;
    struct slice data;
    TRY(service_choice(service, SIGNING_ALGORITHM, &hash, err));
    TRY(service_key(service, &key, err));
    REQUIRE(key.kind == GUEST_KEY_HMAC, err, ERR_NOT_FOUND, "key not found or not an HMAC key");
    TRY(service_bytes(service, SIGNING_DATA, &data, err));
    return hmac_compute(hash, short_slice(&key.material), data, tag, err);
}

static result hmac_sign(struct service *service, struct err *err) {
    DEFER(short_bytes_wipe) struct short_bytes tag = {0};
    TRY(compute_tag(service, &tag, err));
    service->guest->usage->crypto_sign_calls++;
    return service_answer(service, short_slice(&tag), err);
}

static result hmac_verify(struct service *service, struct err *err) {
    DEFER(short_bytes_wipe) struct short_bytes tag = {0};
    struct slice given;
    TRY(compute_tag(service, &tag, err));
    TRY(service_bytes(service, SIGNING_PROOF, &given, err));
    service->guest->usage->crypto_verify_calls++;
    place_bool(service->ok, given.len == tag.len && CRYPTO_memcmp(given.data, tag.data, tag.len) == 0);
    return OK;
}

static result get_random(struct service *service, struct err *err) {
    uint64_t len = value_unsigned(host_argument(service->call, 0));
    REQUIRE(len <= RANDOM_MAX_BYTES, err, ERR_LIMIT, "maximum %d bytes per call", RANDOM_MAX_BYTES);
    struct place_list list;
    TRY(service_in_guest(service, place_list(service->ok, len, &list, err)));
    crypto_random(place_list_bytes(list), len);
    service->guest->usage->crypto_random_bytes += len;
    return task_step(crypto_cost_ns(len), err);
}

static const struct host_function functions[] = {
    SERVICE("digest", "enum{sha256, sha384, sha512}, " BYTES, BYTES, digest),
    SERVICE("encrypt", "string, " BYTES ", " BYTES ", " BYTES, BYTES, encrypt_message),
    SERVICE("decrypt", "string, " BYTES ", " BYTES ", " BYTES, BYTES, decrypt_message),
    SERVICE("sign", "string, " SIGN_ALGORITHM ", " BYTES, BYTES, sign),
    SERVICE("verify", "string, " SIGN_ALGORITHM ", " BYTES ", " BYTES, "bool", verify),
    SERVICE("hmac-sign", "string, " HMAC_ALGORITHM ", " BYTES, BYTES, hmac_sign),
    SERVICE("hmac-verify", "string, " HMAC_ALGORITHM ", " BYTES ", " BYTES, "bool", hmac_verify),
    SERVICE("get-random-bytes", "u32", BYTES, get_random),
};

const struct host_interface enclave_os_crypto = {"privasys:enclave-os/crypto@0.1.0", functions, COUNT_OF(functions)};
