#include "enclave/tenants/keyring.h"

#include "enclave/store/record.h"
#include "enclave/task/task.h"
#include "enclave/trust/envelope.h"
#include "enclave/trust/posture.h"

#include <inttypes.h>
#include <string.h>

#define FORMAT_VERSION 1
#define KEY_PURPOSE "store's key"
#define POSTURE_PURPOSE "note of the settings"
#define TOKEN_PREFIX "cloister-tenant-"
#define EXCHANGE_COST_NS (150 * NS_PER_US)

DEFINE_FREEP(EVP_PKEY, EVP_PKEY_free)
DEFINE_FREEP(EVP_PKEY_CTX, EVP_PKEY_CTX_free)

static struct {
    struct key for_tenants;  // mixed with the security settings
    struct key for_operator;
    struct key admin;
} keys;

// The token's plain hash is the tenant's public id, so this one has a prefix.
static result key_of_token(struct slice token, struct key *out, struct err *err) {
    DEFER(hasher_free) struct hasher hasher = {0};
    TRY(hasher_begin(&hasher, err));
    hasher_put(&hasher, SLICE("cloister token key v1\n"));
    hasher_put(&hasher, token);
    struct digest digest = hasher_end(&hasher);
    memcpy(out->bytes, digest.bytes, sizeof out->bytes);
    explicit_bzero(&digest, sizeof digest);
    return OK;
}

result keyring_init(const struct key *sealing_key, struct slice admin_token, struct err *err) {
    TRY(key_derive(sealing_key, "tenants' keys", SLICE_OF(*posture_hash()), &keys.for_tenants, err));
    TRY(key_derive(sealing_key, "the operator's key", SLICE(""), &keys.for_operator, err));
    return key_of_token(admin_token, &keys.admin, err);
}

void keyring_put_format(struct buf *header) {
    record_put_u64(header, "format", FORMAT_VERSION);
}

result keyring_check_format(struct slice header, struct err *err) {
    uint64_t format = record_u64(header, "format");
    REQUIRE(format, err, ERR_HOST, "the host has altered the header of the stored state");
    REQUIRE(format <= FORMAT_VERSION, err, ERR_UNSUPPORTED,
            "the stored state has format %" PRIu64 ", and this version of Cloister reads up to %d; upgrade Cloister",
            format, FORMAT_VERSION);
    return OK;
}

// A field of a header, and the key that seals it.
struct wrapping {
    const char *field;
    const char *purpose;
    const struct key *parent;
    struct slice owner;
};

static result seal(struct wrapping wrapping, struct slice plain, struct buf *header, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    DEFER(buf_free) struct buf sealed = buf_with_limit(KEYRING_HEADER_MAX_BYTES);
    TRY(key_derive(wrapping.parent, wrapping.field, wrapping.owner, &key, err));
    TRY(envelope_seal(&key, wrapping.purpose, plain, &sealed, err));
    record_put(header, wrapping.field, buf_slice(&sealed));
    return buf_finish(header, "the store's header", err);
}

static result unseal(struct wrapping wrapping, struct slice header, struct buf *plain, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    struct slice sealed;
    record_find(header, wrapping.field, &sealed);
    TRY(key_derive(wrapping.parent, wrapping.field, wrapping.owner, &key, err));
    return envelope_open(&key, wrapping.purpose, sealed, plain, err);
}

static result unseal_key(struct wrapping wrapping, struct slice header, struct key *key, struct err *err) {
    DEFER(buf_free) struct buf plain = buf_with_limit(KEYRING_HEADER_MAX_BYTES);
    TRY(unseal(wrapping, header, &plain, err));
    struct slice bytes = buf_slice(&plain);
    ASSERT(slice_take_copy(&bytes, key->bytes, sizeof key->bytes));
    return OK;
}

static const struct wrapping operator_wrappings[] = {
    {"platform", KEY_PURPOSE, &keys.for_operator},
    {"admin", KEY_PURPOSE, &keys.admin},
};

result keyring_wrap_for_operator(const struct key *key, struct buf *header, struct err *err) {
    keyring_put_format(header);
    TRY(seal(operator_wrappings[0], SLICE_OF(*key), header, err));
    return seal(operator_wrappings[1], SLICE_OF(*key), header, err);
}

result keyring_unwrap_for_operator(struct slice header, struct key *key, bool *is_current, struct err *err) {
    bool by_platform = !failed(unseal_key(operator_wrappings[0], header, key, err));
    bool by_token = !failed(unseal_key(operator_wrappings[1], header, key, err));
    *is_current = by_platform && by_token;
    REQUIRE(by_platform || by_token, err, ERR_LOCKED,
            "neither this platform's sealing key nor admin.token opens it; put back the admin.token that belongs to "
            "this data folder");
    return OK;
}

static result exchange_keys(struct slice token, uint8_t share[KEYRING_SHARE_BYTES], struct key *shared,
                            struct err *err) {
    uint8_t recovery[KEYRING_SHARE_BYTES];
    struct slice proof;
    REQUIRE(slice_skip_prefix(&token, TOKEN_PREFIX) && slice_take(&token, 2 * sizeof *shared, &proof) &&
                slice_to_bytes_from_hex(token, recovery, sizeof recovery),
            err, ERR_MALFORMED, "the token holds no recovery key; make the tenant with `cloister tenant new`");
    DEFER(EVP_PKEY_freep) EVP_PKEY *theirs =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, recovery, sizeof recovery);
    DEFER(EVP_PKEY_freep) EVP_PKEY *ours = EVP_PKEY_Q_keygen(NULL, NULL, "X25519");
    DEFER(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *context = ours ? EVP_PKEY_CTX_new(ours, NULL) : NULL;
    size_t share_len = KEYRING_SHARE_BYTES;
    size_t shared_len = sizeof shared->bytes;
    bool is_done = theirs && context && EVP_PKEY_get_raw_public_key(ours, share, &share_len) == 1 &&
                   EVP_PKEY_derive_init(context) == 1 && EVP_PKEY_derive_set_peer(context, theirs) == 1 &&
                   EVP_PKEY_derive(context, shared->bytes, &shared_len) == 1;
    task_spend(EXCHANGE_COST_NS);
    return is_done ? OK : crypto_failure(ERR_MALFORMED, "the token's recovery key cannot be used", err);
}

static result recovery_key(struct slice token, const struct key *shared, struct key *out, struct err *err) {
    DEFER(key_wipe) struct key of_token = {0};
    TRY(key_of_token(token, &of_token, err));
    return key_derive(shared, "recovery", SLICE_OF(of_token), out, err);
}

result keyring_wrap(const struct key *key, struct slice owner, struct slice token, struct buf *header,
                    struct err *err) {
    DEFER(key_wipe) struct key shared = {0};
    DEFER(key_wipe) struct key recovery = {0};
    DEFER(key_wipe) struct key of_token = {0};
    uint8_t share[KEYRING_SHARE_BYTES];
    TRY(exchange_keys(token, share, &shared, err));
    TRY(recovery_key(token, &shared, &recovery, err));
    TRY(key_of_token(token, &of_token, err));
    keyring_put_format(header);
    record_put(header, "share", SLICE_OF(share));
    TRY(seal((struct wrapping){"platform", KEY_PURPOSE, &keys.for_tenants, owner}, SLICE_OF(*key), header, err));
    TRY(seal((struct wrapping){"recovery", KEY_PURPOSE, &recovery, owner}, SLICE_OF(*key), header, err));
    return seal((struct wrapping){"settings", POSTURE_PURPOSE, &of_token, owner}, posture_json(), header, err);
}

result keyring_unwrap(struct slice header, struct slice owner, struct key *key, struct err *err) {
    result opened = unseal_key((struct wrapping){"platform", KEY_PURPOSE, &keys.for_tenants, owner}, header, key, err);
    REQUIRE(opened.code != ERR_HOST, err, ERR_LOCKED,
            "the server's image, sealing key or security settings have changed");
    return opened;
}

struct slice keyring_recovery_share(struct slice header) {
    struct slice share;
    return record_find(header, "share", &share) && share.len == KEYRING_SHARE_BYTES ? share : (struct slice){0};
}

result keyring_recover(struct slice header, struct slice owner, struct slice token, const struct key *shared,
                       struct key *key, struct err *err) {
    DEFER(key_wipe) struct key recovery = {0};
    TRY(recovery_key(token, shared, &recovery, err));
    result opened = unseal_key((struct wrapping){"recovery", KEY_PURPOSE, &recovery, owner}, header, key, err);
    REQUIRE(opened.code != ERR_HOST, err, ERR_DENIED,
            "the recovery key does not open this state: the host has altered it, or put another tenant's in its place");
    return opened;
}

result keyring_last_posture(struct slice header, struct slice owner, struct slice token, struct buf *json,
                            struct err *err) {
    DEFER(key_wipe) struct key of_token = {0};
    TRY(key_of_token(token, &of_token, err));
    return unseal((struct wrapping){"settings", POSTURE_PURPOSE, &of_token, owner}, header, json, err);
}
