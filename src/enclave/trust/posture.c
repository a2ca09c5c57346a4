#include "enclave/trust/posture.h"

#include "wire/json_write.h"

#include <openssl/asn1.h>
#include <stdlib.h>
#include <string.h>

static struct buf json = {.limit = 8 * KIB};
static struct digest hash;

static void begin_member(const char *name) {
    if (!json.len) {
        json_open(&json, '{');
    }
    json_key(&json, name);
}

void posture_add(const char *name, struct slice text) {
    if (text.len) {
        begin_member(name);
        json_string(&json, text);
    }
}

static int compare_digests(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct digest));
}

static result hash_each(struct slice bundle, struct buf *digests, struct err *err) {
    while (bundle.len) {
        const uint8_t *contents = bundle.data;
        long len = 0;
        int tag = 0;
        int class = 0;
        REQUIRE(ASN1_get_object(&contents, &len, &tag, &class, (long)bundle.len) == V_ASN1_CONSTRUCTED, err,
                ERR_MALFORMED, "a root certificate is not in DER");
        struct digest digest;
        TRY(crypto_hash(slice_take_up_to(&bundle, (size_t)(contents - bundle.data + len)), &digest, err));
        buf_put(digests, SLICE_OF(digest));
    }
    return buf_finish(digests, "the list of root certificates", err);
}

result posture_add_roots(const char *name, struct slice bundle, struct err *err) {
    DEFER(buf_free) struct buf digests = buf_with_limit(MIB);
    DEFER(hasher_free) struct hasher hasher = {0};
    TRY(hash_each(bundle, &digests, err));
    TRY(hasher_begin(&hasher, err));
    if (digests.len) {
        qsort(digests.data, digests.len / sizeof hash, sizeof hash, compare_digests);
    }
    struct slice last = {0};
    for (struct slice rest = buf_slice(&digests), each; slice_take(&rest, sizeof hash, &each); last = each) {
        if (!slice_equal(each, last)) {
            hasher_put(&hasher, each);
        }
    }
    struct digest digest = hasher_end(&hasher);
    begin_member(name);
    json_hex(&json, SLICE_OF(digest));
    return OK;
}

result posture_finish(struct err *err) {
    json_close(&json, '}');
    TRY(buf_finish(&json, "the security settings", err));
    return crypto_hash(buf_slice(&json), &hash, err);
}

struct slice posture_json(void) {
    return buf_slice(&json);
}

const struct digest *posture_hash(void) {
    return &hash;
}
