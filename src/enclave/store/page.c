#include "enclave/store/page.h"

#include "enclave/store/cache.h"
#include "enclave/task/task.h"

#include <string.h>

// Sizes are rounded up to this, so that the host learns only roughly how much a page holds.
#define PADDING_UNIT_BYTES 256

// What precedes the ciphertext, and what starts the plaintext.
struct sealed_header {
    uint8_t salt[PAGE_SALT_BYTES];
    uint64_t nonce;
};

struct plain_header {
    uint32_t len;
    uint32_t level;
};

void pager_free(struct pager *pager) {
    while (pager_evict_one(pager)) {
    }
    cipher_free(&pager->writing.cipher);
    cipher_free(&pager->reading.cipher);
    key_wipe(&pager->key);
}

static result use_salt(const struct pager *pager, struct page_cipher *slot, const uint8_t *salt, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    DEFER(cipher_free) struct cipher cipher = {0};
    TRY(key_derive(&pager->key, "pages", slice_new(salt, PAGE_SALT_BYTES), &key, err));
    TRY(cipher_init(&cipher, &key, err));
    cipher_free(&slot->cipher);
    slot->cipher.context = TAKE(cipher.context);
    memcpy(slot->salt, salt, PAGE_SALT_BYTES);
    return OK;
}

static bool has_salt(const struct page_cipher *slot, const uint8_t *salt) {
    return slot->cipher.context && memcmp(slot->salt, salt, PAGE_SALT_BYTES) == 0;
}

static result open_page(struct pager *pager, const struct page_ref *ref, struct buf *sealed, struct page *out,
                        struct err *err) {
    struct slice bytes = buf_slice(sealed);
    struct sealed_header header;
    REQUIRE(slice_take_copy(&bytes, &header, sizeof header), err, ERR_HOST,
            "the host has cut a page of the stored state short");
    struct page_cipher *slot = has_salt(&pager->writing, header.salt) ? &pager->writing : &pager->reading;
    TRY(has_salt(slot, header.salt) ? OK : use_salt(pager, slot, header.salt, err));
    REQUIRE(
        cipher_open(&slot->cipher, header.nonce, SLICE_OF(ref->id), sealed->data + sizeof header, bytes.len, ref->tag),
        err, ERR_HOST, "the host has altered, swapped or replayed a page of the stored state");
    struct plain_header plain;
    REQUIRE(slice_take_copy(&bytes, &plain, sizeof plain) && slice_take(&bytes, plain.len, &out->entries) &&
                node_is_well_formed(out->entries, plain.level),
            err, ERR_HOST, NODE_FORGED);
    out->level = (uint8_t)plain.level;
    task_spend(crypto_cost_ns(sealed->len));
    return OK;
}

result page_load(struct pager *pager, const struct page_ref *ref, const struct page **out, struct err *err) {
    *out = cache_hold(pager, ref);
    if (*out) {
        return OK;
    }
    DEFER(buf_free) struct buf sealed = buf_with_limit(ABI_PAYLOAD_MAX);
    result read = disk_read(pager->space, ref->id, &sealed, err);
    REQUIRE(read.code != ERR_NOT_FOUND, err, ERR_HOST, "%s", err->message);
    TRY(read);
    // Another task may have read it meanwhile.
    *out = cache_hold(pager, ref);
    if (*out) {
        return OK;
    }
    struct page contents;
    TRY(open_page(pager, ref, &sealed, &contents, err));
    return cache_add(pager, &contents, ref, out, err);
}

result page_write(struct pager *pager, const struct page *contents, struct disk_changes *changes, struct page_ref *ref,
                  struct err *err) {
    struct sealed_header header = {.nonce = ++pager->last_nonce};
    if (!pager->writing.cipher.context) {
        crypto_random(header.salt, sizeof header.salt);
        TRY(use_salt(pager, &pager->writing, header.salt, err));
    }
    memcpy(header.salt, pager->writing.salt, sizeof header.salt);
    struct plain_header plain = {(uint32_t)contents->entries.len, contents->level};
    size_t len = round_up(sizeof plain + plain.len, PADDING_UNIT_BYTES);
    uint8_t *room = NULL;
    TRY(disk_put_page(changes, ref->id, sizeof header + len, &room, err));
    uint8_t *text = mempcpy(room, &header, sizeof header);
    uint8_t *end = mempcpy(mempcpy(text, &plain, sizeof plain), contents->entries.data, plain.len);
    memset(end, 0, (size_t)(text + len - end));
    cipher_seal(&pager->writing.cipher, header.nonce, SLICE_OF(ref->id), text, len, ref->tag);
    return task_step(crypto_cost_ns(len), err);
}
