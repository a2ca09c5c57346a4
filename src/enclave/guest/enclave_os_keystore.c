#include "enclave/guest/enclave_os.h"
#include "enclave/task/task.h"

#include <string.h>

static result read_new_name(struct service *service, struct slice *name, struct err *err) {
    TRY(service_text(service, 0, name, err));
    return guest_keys_check_new(service->guest, *name, err);
}

static result generate_random(struct service *service, enum guest_key_kind kind, size_t size, struct err *err) {
    struct slice name;
    TRY(read_new_name(service, &name, err));
    DEFER(guest_key_wipe) struct guest_key key = {kind, {.len = size}};
    crypto_random(key.material.data, size);
    TRY(task_step(crypto_cost_ns(size), err));
    return guest_keys_add(service->guest, name, &key, err);
}

static result generate_symmetric(struct service *service, struct err *err) {
    return generate_random(service, GUEST_KEY_AES, sizeof(struct key), err);
}

static result generate_hmac(struct service *service, struct err *err) {
    uint32_t hash = 0;
    TRY(service_choice(service, 1, &hash, err));
    return generate_random(service, GUEST_KEY_HMAC, hash_size(hash), err);
}

static result generate_signing(struct service *service, struct err *err) {
    struct slice name;
    uint32_t curve = 0;
    TRY(service_choice(service, 1, &curve, err));
    TRY(read_new_name(service, &name, err));
    DEFER(guest_key_wipe) struct guest_key key = {curve == CURVE_P256 ? GUEST_KEY_P256 : GUEST_KEY_P384};
    TRY(pair_generate(curve, &key.material, err));
    return guest_keys_add(service->guest, name, &key, err);
}

static result import_symmetric(struct service *service, struct err *err) {
    struct slice name;
    struct slice raw;
    TRY(read_new_name(service, &name, err));
    TRY(service_bytes(service, 1, &raw, err));
    REQUIRE(raw.len == sizeof(struct key), err, ERR_MALFORMED, "AES-256 key must be exactly 32 bytes");
    DEFER(guest_key_wipe) struct guest_key key = {GUEST_KEY_AES, {.len = raw.len}};
    memcpy(key.material.data, raw.data, raw.len);
    return guest_keys_add(service->guest, name, &key, err);
}

static result export_public(struct service *service, struct err *err) {
    DEFER(guest_key_wipe) struct guest_key key = {0};
    enum curve curve = CURVE_P256;
    TRY(service_key(service, &key, err));
    TRY(guest_key_curve(&key, &curve, err));
    return service_answer(service, pair_point(curve, short_slice(&key.material)), err);
}

static result exists(struct service *service, struct err *err) {
    DEFER(guest_key_wipe) struct guest_key key = {0};
    TRY(service_key(service, &key, err));
    place_bool(service->ok, key.kind != GUEST_KEY_NONE);
    return OK;
}

static result delete_key(struct service *service, struct err *err) {
    struct slice name;
    TRY(service_text(service, 0, &name, err));
    return guest_keys_delete(service->guest, name, err);
}

static result persist(struct service *service, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    struct slice name;
    TRY(service_text(service, 0, &name, err));
    return guest_keys_persist(service->guest, name, err);
}

static result load(struct service *service, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    struct slice name;
    TRY(service_text(service, 0, &name, err));
    return guest_keys_load(service->guest, name, err);
}

static const struct host_function functions[] = {
    SERVICE("generate-symmetric-key", "string", "_", generate_symmetric),
    SERVICE("generate-signing-key", "string, " SIGN_ALGORITHM, "_", generate_signing),
    SERVICE("generate-hmac-key", "string, " HMAC_ALGORITHM, "_", generate_hmac),
    SERVICE("import-symmetric-key", "string, " BYTES, "_", import_symmetric),
    SERVICE("export-public-key", "string", BYTES, export_public),
    SERVICE("delete-key", "string", "_", delete_key),
    SERVICE("key-exists", "string", "bool", exists),
    SERVICE("persist-key", "string", "_", persist),
    SERVICE("load-key", "string", "_", load),
};

const struct host_interface enclave_os_keystore = {"privasys:enclave-os/keystore@0.1.0", functions,
                                                   COUNT_OF(functions)};
