// The settings that decide whom the enclave trusts. Tenants' keys are sealed to them, so that after a change each
// tenant stays locked until it has looked at them. A setting that is not in use is left out, so adding a new kind of
// setting locks nobody.
#pragma once

#include "enclave/trust/crypto.h"

// At start, in a fixed order.
void posture_add(const char *name, struct slice text);
// Adds the hash of a bundle of DER certificates, which their order and repeats do not change.
RESULT posture_add_roots(const char *name, struct slice bundle, struct err *err);
RESULT posture_finish(struct err *err);

// A JSON object of strings, and its SHA-256.
struct slice posture_json(void);
const struct digest *posture_hash(void);
