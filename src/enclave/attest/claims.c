#include "enclave/attest/claims.h"

#include <string.h>

void claims_free(struct claims *claims) {
    buf_free(&claims->extensions);
}

void claims_add(struct claims *claims, const char *oid, struct slice value) {
    claims->extensions.limit = CLAIMS_MAX_BYTES;
    buf_put_prefixed(&claims->extensions, slice_new(oid, strlen(oid) + 1));
    buf_put_prefixed(&claims->extensions, value);
}

result claims_finish(struct claims *claims, struct err *err) {
    TRY(buf_finish(&claims->extensions, "what the certificate must say", err));
    return crypto_hash(buf_slice(&claims->extensions), &claims->digest, err);
}

bool claims_take(struct slice *rest, const char **oid, struct slice *value) {
    struct slice text = {0};
    bool is_taken = slice_take_prefixed(rest, &text) && slice_take_prefixed(rest, value);
    *oid = (const char *)text.data;
    return is_taken;
}

struct slice claims_find(const struct claims *claims, const char *oid) {
    const char *each = NULL;
    for (struct slice rest = buf_slice(&claims->extensions), value; claims_take(&rest, &each, &value);) {
        if (strcmp(each, oid) == 0) {
            return value;
        }
    }
    return (struct slice){0};
}
