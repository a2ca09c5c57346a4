#include "locksmith.h"

#include <stdlib.h>
#include <string.h>

#define CRYPTO(name) privasys_enclave_os_crypto_##name
#define KEYSTORE(name) privasys_enclave_os_keystore_##name
#define AUTH(name) privasys_enclave_os_auth_##name
#define LEDGER(name) privasys_enclave_os_ledger_##name

typedef locksmith_list_u8_t bytes_t;
typedef locksmith_string_t string_t;

static bytes_t new_bytes(size_t len) {
    return (bytes_t){calloc(len + 1, 1), len};
}

static bool *new_bool(bytes_t *out) {
    *out = new_bytes(1);
    return (bool *)out->ptr;
}

static bool seal_key(bytes_t *out, string_t *err) {
    locksmith_tuple2_list_u8_list_u8_t pair;
    if (!privasys_enclave_os_sealing_get_seal_key(&pair, err)) {
        return false;
    }
    *out = new_bytes(pair.f0.len + pair.f1.len);
    memcpy(out->ptr, pair.f0.ptr, pair.f0.len);
    memcpy(out->ptr + pair.f0.len, pair.f1.ptr, pair.f1.len);
    return true;
}

static bool take_step(locksmith_step_t *step, bytes_t *data, bytes_t *out, string_t *err) {
    string_t *key = &step->key;
    uint8_t algorithm = (uint8_t)step->number;
    switch (step->function) {
    case LOCKSMITH_FUNCTION_DIGEST:
        return CRYPTO(digest)(algorithm, data, out, err);
    case LOCKSMITH_FUNCTION_ENCRYPT:
        return CRYPTO(encrypt)(key, &step->iv, &step->extra, data, out, err);
    case LOCKSMITH_FUNCTION_DECRYPT:
        return CRYPTO(decrypt)(key, &step->iv, &step->extra, data, out, err);
    case LOCKSMITH_FUNCTION_SIGN:
        return CRYPTO(sign)(key, algorithm, data, out, err);
    case LOCKSMITH_FUNCTION_VERIFY:
        return CRYPTO(verify)(key, algorithm, data, &step->extra, new_bool(out), err);
    case LOCKSMITH_FUNCTION_HMAC_SIGN:
        return CRYPTO(hmac_sign)(key, algorithm, data, out, err);
    case LOCKSMITH_FUNCTION_HMAC_VERIFY:
        return CRYPTO(hmac_verify)(key, algorithm, data, &step->extra, new_bool(out), err);
    case LOCKSMITH_FUNCTION_RANDOM:
        return CRYPTO(get_random_bytes)(step->number, out, err);
    case LOCKSMITH_FUNCTION_NEW_AES:
        return KEYSTORE(generate_symmetric_key)(key, err);
    case LOCKSMITH_FUNCTION_NEW_SIGNING:
        return KEYSTORE(generate_signing_key)(key, algorithm, err);
    case LOCKSMITH_FUNCTION_NEW_HMAC:
        return KEYSTORE(generate_hmac_key)(key, algorithm, err);
    case LOCKSMITH_FUNCTION_IMPORT_AES:
        return KEYSTORE(import_symmetric_key)(key, data, err);
    case LOCKSMITH_FUNCTION_PUBLIC_KEY:
        return KEYSTORE(export_public_key)(key, out, err);
    case LOCKSMITH_FUNCTION_DELETE:
        return KEYSTORE(delete_key)(key, err);
    case LOCKSMITH_FUNCTION_EXISTS:
        return KEYSTORE(key_exists)(key, new_bool(out), err);
    case LOCKSMITH_FUNCTION_PERSIST:
        return KEYSTORE(persist_key)(key, err);
    case LOCKSMITH_FUNCTION_LOAD:
        return KEYSTORE(load_key)(key, err);
    case LOCKSMITH_FUNCTION_SET_EXTENSION:
        return privasys_enclave_os_attestation_set_attestation_extension(step->number, data, err);
    case LOCKSMITH_FUNCTION_CONFIG_COMPLETE:
        return privasys_enclave_os_attestation_set_config_complete(err);
    case LOCKSMITH_FUNCTION_SEAL_KEY:
        return seal_key(out, err);
    case LOCKSMITH_FUNCTION_IN_TRANSACTION:
        *new_bool(out) = LEDGER(in_transaction)();
        return true;
    case LOCKSMITH_FUNCTION_LEDGER_GET:
        return LEDGER(get)(data, &(locksmith_option_list_u8_t){0}, err);
    case LOCKSMITH_FUNCTION_LEDGER_PUT:
        return LEDGER(put)(data, data, err);
    case LOCKSMITH_FUNCTION_LEDGER_DELETE:
        return LEDGER(delete)(data, err);
    default:
        *out = new_bytes(step->number);
        for (size_t i = 0; i < out->len; i++) {
            out->ptr[i] = i % 251;
        }
        return true;
    }
}

void exports_locksmith_run(locksmith_list_step_t *steps, locksmith_list_result_list_u8_string_t *ret) {
    *ret = (locksmith_list_result_list_u8_string_t){calloc(steps->len + 1, sizeof *ret->ptr), steps->len};
    for (size_t i = 0; i < steps->len; i++) {
        locksmith_step_t *step = &steps->ptr[i];
        bytes_t data = step->data.is_some ? step->data.val : (bytes_t){0};
        if (!step->data.is_some && i && !ret->ptr[i - 1].is_err) {
            data = ret->ptr[i - 1].val.ok;
            ret->ptr[i - 1].val.ok = (bytes_t){0};
        }
        ret->ptr[i].is_err = !take_step(step, &data, &ret->ptr[i].val.ok, &ret->ptr[i].val.err);
    }
}

bool exports_locksmith_caller_id(string_t *ret, string_t *err) {
    return AUTH(get_caller_id)(ret, err);
}

bool exports_locksmith_my_roles(locksmith_list_string_t *ret, string_t *err) {
    return AUTH(get_my_roles)(ret, err);
}

bool exports_locksmith_users(locksmith_list_tuple2_string_list_string_t *ret, string_t *err) {
    return AUTH(list_users)(ret, err);
}

bool exports_locksmith_roles(string_t *user, locksmith_list_string_t *ret, string_t *err) {
    return AUTH(get_user_roles)(user, ret, err);
}

bool exports_locksmith_set_roles(string_t *user, locksmith_list_string_t *roles, string_t *ret, string_t *err) {
    return AUTH(set_user_roles)(user, roles, ret, err);
}

bool exports_locksmith_remove_roles(string_t *user, string_t *ret, string_t *err) {
    return AUTH(remove_user_roles)(user, ret, err);
}
