#include "enclave/store/cache.h"

#include "enclave/memory/ledger.h"

#include <string.h>

#define CACHE_FRACTION 4

// It fills a run of the arena, so that evicting it gives memory back at once.
struct cached {
    struct page page;
    struct page_ref ref;
    struct cached *next_in_slot;
    // A page is its pager's, and not its space's: the operator can give two tenants the same space.
    struct list_node owned;
    struct list_node idle;
    size_t holders;
    uint8_t entries[];
};

_Static_assert(sizeof(struct cached) + NODE_TARGET_BYTES <= ARENA_PAGE_BYTES, "an ordinary page takes one of memory");

static struct {
    // A hash table, since each step down a search tree would touch another page of memory.
    struct cached **slots;
    size_t slot_count;
    // Longest unused first.
    struct list idle_leaves;
    struct list idle_inner;
    size_t bytes;
} cache;

static struct cached **slot_of(const struct page_ref *ref) {
    uint64_t hash = 0;
    memcpy(&hash, ref->tag, sizeof hash);
    return &cache.slots[hash % cache.slot_count];
}

static struct cached *find(const struct pager *pager, const struct page_ref *ref) {
    struct cached *cached = cache.slots ? *slot_of(ref) : NULL;
    while (cached && (cached->owned.owner != &pager->cached || memcmp(&cached->ref, ref, sizeof *ref) != 0)) {
        cached = cached->next_in_slot;
    }
    return cached;
}

static void cached_free(struct cached *cached) {
    struct cached **link = slot_of(&cached->ref);
    while (*link != cached) {
        link = &(*link)->next_in_slot;
    }
    *link = cached->next_in_slot;
    list_remove(&cached->owned);
    list_remove(&cached->idle);
    cache.bytes -= arena_size_of(cached);
    arena_free(cached, sizeof *cached + cached->page.entries.len);
}

// An inner page serves many leaves, so those may take three quarters of the cache before one of them goes.
static bool evict(void) {
    const struct list *idle =
        cache.idle_inner.count > 3 * cache.idle_leaves.count ? &cache.idle_inner : &cache.idle_leaves;
    if (!idle->first) {
        return false;
    }
    cached_free(CONTAINER_OF(idle->first, struct cached, idle));
    return true;
}

struct arena_cache page_cache = {.shrink = evict};

bool pager_evict_one(const struct pager *pager) {
    LIST_EACH (cached, &pager->cached, struct cached, owned) {
        if (!cached->holders) {
            cached_free(cached);
            return true;
        }
    }
    return false;
}

const struct page *cache_hold(const struct pager *pager, const struct page_ref *ref) {
    struct cached *cached = find(pager, ref);
    if (!cached) {
        return NULL;
    }
    list_remove(&cached->idle);
    cached->holders++;
    return &cached->page;
}

void page_release(const struct page *page) {
    struct cached *cached = CONTAINER_OF(page, struct cached, page);
    if (!--cached->holders) {
        list_push(page->level ? &cache.idle_inner : &cache.idle_leaves, &cached->idle);
    }
}

static result make_slots(struct err *err) {
    void *run = NULL;
    cache.slot_count = arena_budget_bytes() / CACHE_FRACTION / ARENA_PAGE_BYTES;
    TRY(arena_alloc(ledger_system(), cache.slot_count * sizeof(void *), &run, err));
    cache.slots = run;
    return OK;
}

result cache_add(struct pager *pager, const struct page *contents, const struct page_ref *ref, const struct page **out,
                 struct err *err) {
    TRY(cache.slots ? OK : make_slots(err));
    while (cache.bytes > arena_budget_bytes() / CACHE_FRACTION && evict()) {
    }
    void *run = NULL;
    TRY(arena_alloc(ledger_system(), sizeof(struct cached) + contents->entries.len, &run, err));
    struct cached *cached = run;
    *cached = (struct cached){.page = {slice_new(cached->entries, contents->entries.len), contents->level},
                              .ref = *ref,
                              .next_in_slot = *slot_of(ref),
                              .holders = 1};
    memcpy(cached->entries, contents->entries.data, contents->entries.len);
    *slot_of(ref) = cached;
    list_push(&pager->cached, &cached->owned);
    cache.bytes += arena_size_of(cached);
    *out = &cached->page;
    return OK;
}

void page_remember(struct pager *pager, const struct page *contents, const struct page_ref *ref) {
    DEFER(page_releasep) const struct page *page = NULL;
    struct err refusal;
    ignore(cache_add(pager, contents, ref, &page, &refusal));  // it can be read again
}

void page_forget(const struct pager *pager, const struct page_ref *ref) {
    struct cached *cached = find(pager, ref);
    if (cached && !cached->holders) {
        cached_free(cached);
    }
}
