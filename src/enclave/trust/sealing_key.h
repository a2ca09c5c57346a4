#pragma once

#include "enclave/trust/crypto.h"

// The key that only this image on this machine can derive. Without SGX, that is whatever the host says it is.
RESULT sealing_key_derive(struct slice simulated_key, struct key *out, struct err *err);
