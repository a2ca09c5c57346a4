// Opens sealed chunks that lie in slots, by the fastest way that this CPU and this build have.
#pragma once

#include "enclave/edge/gcm.h"

// Zeroed memory has no key yet.
struct opener {
    enum gcm_width width;
    struct gcm_key key;    // unless the width is GCM_NONE
    struct cipher cipher;  // if it is
};

RESULT opener_init(struct opener *opener, const struct key *key, struct err *err);
void opener_free(struct opener *opener);
// The slot holds `len` bytes and their tag, and `to` has room for both. False, with `to` wiped, if the tag is wrong.
MUST_USE bool opener_open(struct opener *opener, uint64_t nonce, uint32_t slot, uint8_t *to, size_t len);
