// A guest's named keys: the table that each call starts empty, and those that its app has persisted. No guest can read
// a key's secret part. Messages that Enclave OS also has are in its words, since guests compare them.
#pragma once

#include "enclave/guest/algorithms.h"
#include "enclave/guest/call.h"

#define GUEST_KEYS_MAX 128
#define GUEST_KEY_NAME_MAX_BYTES 256

// These numbers are stored.
enum guest_key_kind {
    GUEST_KEY_NONE,
    GUEST_KEY_AES,
    GUEST_KEY_HMAC,
    GUEST_KEY_P256,
    GUEST_KEY_P384,
};

// DEFER(guest_key_wipe) struct guest_key key = {0}.
struct guest_key {
    enum guest_key_kind kind;
    struct short_bytes material;
};

void guest_key_wipe(struct guest_key *key);
// ERR_NOT_FOUND unless it is a signing key.
RESULT guest_key_curve(const struct guest_key *key, enum curve *curve, struct err *err);

// Copies the key, whose kind is GUEST_KEY_NONE if the table has none of that name.
void guest_keys_find(const struct guest_call *guest, struct slice name, struct guest_key *out);
RESULT guest_keys_check_new(const struct guest_call *guest, struct slice name, struct err *err);
RESULT guest_keys_add(struct guest_call *guest, struct slice name, const struct guest_key *key, struct err *err);
RESULT guest_keys_delete(struct guest_call *guest, struct slice name, struct err *err);

// These two wait. A key that a call with `has_secrets` persisted is neither loaded nor replaced by one without.
RESULT guest_keys_persist(const struct guest_call *guest, struct slice name, struct err *err);
RESULT guest_keys_load(struct guest_call *guest, struct slice name, struct err *err);
