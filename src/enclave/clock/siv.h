// AEAD_AES_SIV_CMAC_256 (RFC 5297), as far as an NTS client needs it. `bound` and `nonce` may not be empty.
#pragma once

#include "enclave/trust/crypto.h"

#define SIV_TAG_BYTES 16

// The tag for an empty plaintext, which is then the whole ciphertext.
RESULT siv_authenticate(const struct key *key, struct slice bound, struct slice nonce, uint8_t tag[SIV_TAG_BYTES],
                        struct err *err);
// `sealed` is the tag and then the ciphertext. Replaces the contents of `out`. ERR_DENIED if it is not authentic.
RESULT siv_open(const struct key *key, struct slice bound, struct slice nonce, struct slice sealed, struct buf *out,
                struct err *err);
