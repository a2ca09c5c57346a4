#include "enclave/attest/servers.h"

#include "enclave/store/record.h"
#include "enclave/trust/crypto.h"
#include "wire/url.h"

#include <stdlib.h>

static struct attestation_servers current;
static struct digest hash;
static uint64_t version;

void attestation_servers_free(struct attestation_servers *list) {
    buf_free(&list->fields);
    list->count = 0;
}

result attestation_servers_add(struct attestation_servers *list, struct slice url, struct slice token,
                               struct err *err) {
    REQUIRE(list->count < ATTESTATION_SERVERS_MAX, err, ERR_LIMIT,
            "there are more attestation servers than the limit of %d", ATTESTATION_SERVERS_MAX);
    TRY_CTX(url_parse(url, &(struct url){0}, err), err, "the attestation server '%s'", PRINTABLE(url));
    for (size_t i = 0; i < token.len; i++) {
        REQUIRE(token.data[i] > ' ' && token.data[i] <= '~', err, ERR_MALFORMED,
                "an attestation server's token must be printable ASCII without spaces");
    }
    list->count++;
    list->fields.limit = ATTESTATION_SERVERS_MAX_BYTES;
    buf_put_prefixed(&list->fields, url);
    buf_put_prefixed(&list->fields, token);
    return buf_finish(&list->fields, "the list of attestation servers", err);
}

static int compare_urls(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

result attestation_servers_adopt(struct attestation_servers *list, struct err *err) {
    struct slice urls[ATTESTATION_SERVERS_MAX];
    size_t count = 0;
    for (struct slice rest = buf_slice(&list->fields), url, token; record_take(&rest, &url, &token);) {
        urls[count++] = url;
    }
    qsort(urls, count, sizeof *urls, compare_urls);
    DEFER(hasher_free) struct hasher hasher = {0};
    TRY(hasher_begin(&hasher, err));
    for (size_t i = 0; i < count; i++) {
        hasher_put(&hasher, i ? SLICE("\n") : SLICE(""));
        hasher_put(&hasher, urls[i]);
    }
    hash = hasher_end(&hasher);
    attestation_servers_free(&current);
    current = (struct attestation_servers){buf_move(&list->fields), count};
    list->count = 0;
    version++;
    return OK;
}

result attestation_servers_init(struct slice urls, struct slice token, struct err *err) {
    DEFER(attestation_servers_free) struct attestation_servers list = {0};
    while (urls.len) {
        TRY(attestation_servers_add(&list, slice_trim(slice_take_field(&urls, ',')), token, err));
    }
    return attestation_servers_adopt(&list, err);
}

struct slice attestation_servers_hash(void) {
    return current.count ? SLICE_OF(hash) : SLICE("");
}

struct slice attestation_servers_token(struct slice url) {
    for (struct slice rest = buf_slice(&current.fields), each, token; record_take(&rest, &each, &token);) {
        if (slice_equal(each, url)) {
            return token;
        }
    }
    return SLICE("");
}

uint64_t attestation_servers_version(void) {
    return version;
}
