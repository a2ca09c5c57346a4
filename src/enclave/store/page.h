// Sealed pages, and the cache of opened ones that all stores share.
//
// A page's tag is kept only in its parent, and is the page's name in the cache. So a page that the host alters, swaps
// or brings back from the past does not open, and checking that takes no memory beyond the path from the root.
#pragma once

#include "base/list.h"
#include "enclave/memory/arena.h"
#include "enclave/store/disk.h"
#include "enclave/store/node.h"

#define PAGE_SALT_BYTES 16

// A key for pages, derived from a store's key and a salt that the pages carry.
struct page_cipher {
    uint8_t salt[PAGE_SALT_BYTES];
    struct cipher cipher;
};

// What sealing and opening one store's pages takes. Set `space` and `key`, and leave the rest zero.
struct pager {
    uint64_t space;
    struct key key;
    // The salt is drawn afresh at each start, so the nonces can be counted in memory, where no host rolls them back.
    struct page_cipher writing;
    uint64_t last_nonce;
    struct page_cipher reading;
    struct list cached;
};

// Wipes one of its cached pages that nobody holds. False if there is none.
bool pager_evict_one(const struct pager *pager);
void pager_free(struct pager *pager);

// It never changes, and stays in memory while it is held.
struct page {
    struct slice entries;
    uint8_t level;  // 0 for a leaf
};

// Holds the page, reading it from the host if need be. ERR_HOST if what the host has is not that page.
RESULT page_load(struct pager *pager, const struct page_ref *ref, const struct page **out, struct err *err);
void page_release(const struct page *page);
DEFINE_FREEP(const struct page, page_release)

// Seals `contents` into `changes` as page `ref->id`, and fills in the tag. It may wait.
RESULT page_write(struct pager *pager, const struct page *contents, struct disk_changes *changes, struct page_ref *ref,
                  struct err *err);
// Spares a read, if there is memory. The page must have been written with that tag.
void page_remember(struct pager *pager, const struct page *contents, const struct page_ref *ref);
// For a page that has been replaced.
void page_forget(const struct pager *pager, const struct page_ref *ref);

// For arena_add_cache.
extern struct arena_cache page_cache;
