#include "enclave/store/page.h"

#include "base/list.h"
#include "base/tree.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"

#include <string.h>

// Sizes are rounded up to this, so that the host learns only roughly how much a page holds.
#define PADDING_UNIT_BYTES 256
#define CACHE_FRACTION 4

// What precedes the ciphertext, and what starts the plaintext.
struct sealed_header {
    uint8_t salt[PAGE_SALT_BYTES];
    uint64_t nonce;
};

struct plain_header {
    uint32_t len;
    uint32_t level;
};

// It fills a run of the arena, so that evicting it gives memory back at once.
struct cached {
    struct page page;
    struct tree_node node;
    struct list_node idle;
    size_t holders;
    struct page_ref ref;
    uint8_t entries[];
};

_Static_assert(sizeof(struct cached) + NODE_TARGET_BYTES <= ARENA_PAGE_BYTES, "an ordinary page takes one of memory");

static struct tree cache;
static struct list idle;  // longest unused first
static size_t cache_bytes;

// Not its space, which comes from the list of tenants, where the operator can give two tenants the same one.
static uint64_t owner_of(const struct pager *pager) {
    return (uintptr_t)pager;
}

static void cached_free(struct cached *cached) {
    tree_remove(&cache, &cached->node);
    list_remove(&cached->idle);
    cache_bytes -= arena_size_of(cached);
    arena_free(cached, sizeof *cached + cached->page.entries.len);
}

bool pager_evict_one(const struct pager *pager) {
    const struct tree_node start = {.key = owner_of(pager)};
    for (struct tree_node *node = tree_next(&cache, &start); node && node->key == owner_of(pager);
         node = tree_next(&cache, node)) {
        if (!CONTAINER_OF(node, struct cached, node)->holders) {
            cached_free(CONTAINER_OF(node, struct cached, node));
            return true;
        }
    }
    return false;
}

void pager_free(struct pager *pager) {
    while (pager_evict_one(pager)) {
    }
    cipher_free(&pager->writing.cipher);
    cipher_free(&pager->reading.cipher);
    key_wipe(&pager->key);
}

static bool evict(void) {
    if (!idle.first) {
        return false;
    }
    cached_free(CONTAINER_OF(idle.first, struct cached, idle));
    return true;
}

struct arena_cache page_cache = {.shrink = evict};

static struct cached *find(const struct pager *pager, const struct page_ref *ref) {
    return TREE_ENTRY_OF(tree_find_both(&cache, owner_of(pager), SLICE_OF(*ref)), struct cached, node);
}

static result insert(const struct pager *pager, const struct page *contents, const struct page_ref *ref,
                     struct cached **out, struct err *err) {
    while (cache_bytes > arena_budget_bytes() / CACHE_FRACTION && evict()) {
    }
    void *run = NULL;
    TRY(arena_alloc(ledger_system(), sizeof **out + contents->entries.len, &run, err));
    struct cached *cached = *out = run;
    memcpy(cached->entries, contents->entries.data, contents->entries.len);
    cached->page = (struct page){slice_new(cached->entries, contents->entries.len), contents->level};
    cached->ref = *ref;
    cached->node = (struct tree_node){.key = owner_of(pager), .name = SLICE_OF(cached->ref)};
    tree_insert(&cache, &cached->node);
    list_push(&idle, &cached->idle);
    cache_bytes += arena_size_of(cached);
    return OK;
}

void page_remember(const struct pager *pager, const struct page *contents, const struct page_ref *ref) {
    struct cached *cached = NULL;
    struct err refusal;
    ignore(insert(pager, contents, ref, &cached, &refusal));  // it can be read again
}

void page_forget(const struct pager *pager, const struct page_ref *ref) {
    struct cached *cached = find(pager, ref);
    if (cached && !cached->holders) {
        cached_free(cached);
    }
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

static result fetch(struct pager *pager, const struct page_ref *ref, struct cached **out, struct err *err) {
    DEFER(buf_free) struct buf sealed = buf_with_limit(ABI_PAYLOAD_MAX);
    result read = disk_read(pager->space, ref->id, &sealed, err);
    REQUIRE(read.code != ERR_NOT_FOUND, err, ERR_HOST, "%s", err->message);
    TRY(read);
    *out = find(pager, ref);
    if (*out) {
        return OK;
    }
    struct page contents;
    TRY(open_page(pager, ref, &sealed, &contents, err));
    return insert(pager, &contents, ref, out, err);
}

result page_load(struct pager *pager, const struct page_ref *ref, const struct page **out, struct err *err) {
    struct cached *cached = find(pager, ref);
    TRY(cached ? OK : fetch(pager, ref, &cached, err));
    list_remove(&cached->idle);
    cached->holders++;
    *out = &cached->page;
    return OK;
}

void page_release(const struct page *page) {
    struct cached *cached = CONTAINER_OF(page, struct cached, page);
    if (!--cached->holders) {
        list_push(&idle, &cached->idle);
    }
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
