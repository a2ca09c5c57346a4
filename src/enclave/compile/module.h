// What names a core module's compiled code, and who may share it. docs/security.md says what sharing reveals.
#pragma once

#include "enclave/trust/crypto.h"

// A smaller module is compiled in moments, and is more likely to be somebody's own work.
#define MODULE_COMMON_MIN_BYTES (64 * KIB)
#define MODULE_CODE_MAX_BYTES GIB

// It has no padding, so it is stored and compared as bytes.
struct module_id {
    struct digest hash;  // of the core module
    // Whether tenants share it: it is large and has no data, as an interpreter is. Whoever deploys a shared module can
    // tell by the time whether it was there, so one with data, which might hold a short secret, stays with its tenant.
    uint64_t is_common;
};

// For the compiling instance, once `module` has been validated.
RESULT module_identify(struct slice module, struct module_id *out, struct err *err);

// Those who share a module have the same scope. `owner` is a tenant's space, which is never 0.
static inline uint64_t module_scope(const struct module_id *id, uint64_t owner) {
    return id->is_common ? 0 : owner;
}
