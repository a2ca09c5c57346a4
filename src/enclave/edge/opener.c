#include "enclave/edge/opener.h"

#include "enclave/edge/edge.h"
#include "enclave/edge/slots.h"

#include <string.h>

result opener_init(struct opener *opener, const struct key *key, struct err *err) {
    opener_free(opener);
    opener->width = CLOISTER_OWN_GCM ? gcm_widest() : GCM_NONE;
    if (opener->width == GCM_NONE) {
        return cipher_init(&opener->cipher, key, err);
    }
    gcm_key_init(&opener->key, key);
    return OK;
}

void opener_free(struct opener *opener) {
    cipher_free(&opener->cipher);
    explicit_bzero(opener, sizeof *opener);
}

bool opener_open(struct opener *opener, uint64_t nonce, uint32_t slot, uint8_t *to, size_t len) {
    if (opener->width != GCM_NONE) {
        return gcm_open(&opener->key, opener->width, nonce, edge_slot(slot, len + CRYPTO_TAG_BYTES), to, len);
    }
    // OpenSSL may read its input twice, so it gets a copy that the host cannot change.
    edge_slot_read(slot, to, len + CRYPTO_TAG_BYTES);
    return cipher_open(&opener->cipher, nonce, (struct slice){0}, to, len, to + len);
}
