// The interfaces of privasys:enclave-os besides https, as in wit/enclave-os/, and what their functions share. Their
// context is a struct guest_call.
#pragma once

#include "enclave/component/imports.h"
#include "enclave/guest/keys.h"

extern const struct host_interface enclave_os_attestation;
extern const struct host_interface enclave_os_auth;
extern const struct host_interface enclave_os_crypto;
extern const struct host_interface enclave_os_keystore;
extern const struct host_interface enclave_os_ledger;
extern const struct host_interface enclave_os_sealing;

// One call of a function that returns result<T, string>.
struct service {
    const struct host_call *call;
    struct guest_call *guest;
    struct place ok;
    struct buf spare;
    bool has_guest_failed;
};

// The message of a failure becomes the guest's `err`, unless it ends the whole call.
struct service_handler {
    result (*run)(struct service *service, struct err *err);
};
RESULT service_serve(const struct host_call *call, struct err *err);

#define SERVICE(name, parameters, ok, run)                                                                             \
    {                                                                                                                  \
        name, "(" parameters ") -> result<" ok ", string>", service_serve, .may_wait = true,                           \
            &(const struct service_handler) {                                                                          \
            run                                                                                                        \
        }                                                                                                              \
    }

#define BYTES "list<u8>"
#define SIGN_ALGORITHM "enum{ecdsa-p256-sha256, ecdsa-p384-sha384}"
#define HMAC_ALGORITHM "enum{hmac-sha256, hmac-sha384, hmac-sha512}"

// These read an argument. Slices are dead once the guest has run, and a text also once the next text is read.
RESULT service_bytes(const struct service *service, uint32_t index, struct slice *bytes, struct err *err);
RESULT service_text(struct service *service, uint32_t index, struct slice *text, struct err *err);
RESULT service_choice(const struct service *service, uint32_t index, uint32_t *choice, struct err *err);
// guest_keys_find, with the name in the first argument.
RESULT service_key(struct service *service, struct guest_key *key, struct err *err);

// Wrap whatever runs the guest in this. Once that has failed, the guest cannot be told anything.
RESULT service_in_guest(struct service *service, result outcome);
// Writes `ok`, from memory that is not the guest's.
RESULT service_answer(struct service *service, struct slice bytes, struct err *err);
