#include "enclave/memory/arena.h"

#include "abi/region.h"
#include "base/slice.h"
#include "enclave/memory/ledger.h"
#include "enclave/memory/page_map.h"
#include "enclave/memory/sanitizer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_BUDGET_BYTES (256 * MIB)
// Relocated and static data, the main stack and the signal stack, which are the only memory outside the arena.
#define STATIC_BYTES (2 * MIB)
#define RESERVE_BYTES MIB
// What tenants leave to the runtime: trust roots, tables of apps, and connections that are not in a call.
#define SYSTEM_MIN_BYTES (3 * MIB)
#define HEADROOM_PAGES (256 * KIB / ARENA_PAGE_BYTES)
#define STEPS_PER_SLICE 32
#define WIPE_AT_ONCE_BYTES (256 * KIB)
#define WIPE_STEP_BYTES (64 * KIB)

struct page {
    struct account *account;  // of the run that starts here
    uint32_t count;           // pages in the run that starts here
    uint32_t slab_position;   // in a slab, one more than this page's index in it
};

// Written over the start of a freed run while it waits to be wiped.
struct dirty_run {
    struct dirty_run *next;
    size_t dirty_bytes;
    uint64_t freer;
};

static struct {
    uint8_t *base;
    struct page *pages;
    // The reserve is the pages after those of `map`. It is kept apart so that fragmentation cannot use it up.
    struct page_map map;
    struct page_map reserve;
    struct arena_usage usage;
    struct dirty_run *dirty;
    uint64_t freer;
    struct arena_cache *caches;
    size_t headroom_page;
    bool defers_wiping;
} arena;

static size_t budget_from_environment(void) {
    const char *text = getenv(ABI_MEMORY_VARIABLE);
    uint64_t bytes = DEFAULT_BUDGET_BYTES;
    if (text && (!slice_to_u64(slice_from_text(text), &bytes) || bytes < ABI_MEMORY_MIN_BYTES ||
                 bytes > ABI_MEMORY_MAX_BYTES)) {
        _exit(ABI_EXIT_OUT_OF_MEMORY);
    }
    return bytes;
}

// The C runtime may allocate before main, so the arena starts at its first use.
static void start(void) {
    if (arena.base) {
        return;
    }
    size_t budget = budget_from_environment();
    size_t most_pages = (budget - STATIC_BYTES) / ARENA_PAGE_BYTES;
    size_t map_words = most_pages / 64 + 1;
    size_t tables_bytes = round_up(most_pages * sizeof(struct page) + 2 * map_words * 8, ARENA_PAGE_BYTES);
    uint8_t *mapping = mmap(NULL, most_pages * ARENA_PAGE_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) {
        _exit(ABI_EXIT_OUT_OF_MEMORY);
    }
    size_t usable_bytes = most_pages * ARENA_PAGE_BYTES - tables_bytes - RESERVE_BYTES;
    arena.base = mapping + tables_bytes;
    arena.pages = (struct page *)(void *)mapping;
    arena.map.words = (uint64_t *)(void *)(arena.pages + most_pages);
    arena.map.page_count = usable_bytes / ARENA_PAGE_BYTES;
    arena.reserve.words = arena.map.words + map_words;
    arena.reserve.page_count = RESERVE_BYTES / ARENA_PAGE_BYTES;
    arena.usage = (struct arena_usage){.budget_bytes = budget, .used_bytes = STATIC_BYTES + tables_bytes};
    size_t system_bytes = max_u64(SYSTEM_MIN_BYTES, budget / 16);
    arena.map.large_floor = system_bytes / ARENA_PAGE_BYTES;
    ledger_tenants()->limit = usable_bytes - system_bytes;
}

static size_t pages_for(size_t bytes) {
    return bytes ? (bytes - 1) / ARENA_PAGE_BYTES + 1 : 1;
}

static size_t index_of(const void *address) {
    size_t index = ((uintptr_t)address - (uintptr_t)arena.base) / ARENA_PAGE_BYTES;
    ASSERT(index < arena.map.page_count + arena.reserve.page_count);
    return index;
}

static struct page *run_at(const void *run) {
    struct page *page = &arena.pages[index_of(run)];
    ASSERT(page->account && (uintptr_t)run % ARENA_PAGE_BYTES == 0);
    return page;
}

static void add_pages(struct page *run, size_t count) {
    run->count += (uint32_t)count;
    account_force(run->account, count * ARENA_PAGE_BYTES);
    arena.usage.used_bytes += count * ARENA_PAGE_BYTES;
    arena.usage.peak_bytes = max_u64(arena.usage.peak_bytes, arena.usage.used_bytes);
}

static void *take_from(struct page_map *map, struct account *account, size_t bytes) {
    size_t count = pages_for(bytes);
    size_t first = page_map_find(map, count);
    if (first == PAGE_MAP_NONE) {
        return NULL;
    }
    page_map_take(map, first, count);
    first += map == &arena.reserve ? arena.map.page_count : 0;
    arena.pages[first] = (struct page){.account = account};
    add_pages(&arena.pages[first], count);
    uint8_t *run = arena.base + first * ARENA_PAGE_BYTES;
    sanitizer_expose(run, bytes, count * ARENA_PAGE_BYTES);
    return run;
}

static bool finish_one_wipe(void) {
    const struct dirty_run *run = arena.dirty;
    while (run && arena.dirty == run) {
        arena_wipe_step();
    }
    return run;
}

static void *take(struct account *account, size_t bytes) {
    void *run = take_from(&arena.map, account, bytes);
    while (!run && finish_one_wipe()) {
        run = take_from(&arena.map, account, bytes);
    }
    return run;
}

static bool is_runtime_within_its_part(void) {
    size_t free_bytes = arena.usage.budget_bytes - arena.usage.used_bytes;
    return free_bytes >= account_headroom(ledger_tenants()) + RESERVE_BYTES;
}

static bool shrink_a_cache(size_t pages_needed) {
    bool spares_precious = pages_needed > HEADROOM_PAGES && is_runtime_within_its_part();
    for (const struct arena_cache *cache = arena.caches; cache; cache = cache->next) {
        if (!(cache->is_precious && spares_precious) && cache->shrink()) {
            return true;
        }
    }
    return false;
}

bool arena_could_fit(size_t bytes) {
    size_t count = pages_for(bytes);
    if (count < PAGE_MAP_LARGE_RUN || page_map_find(&arena.map, count) != PAGE_MAP_NONE) {
        return true;
    }
    size_t gap_start = arena.map.large_floor;
    for (size_t i = page_map_next_taken(&arena.map, 0);; i = page_map_next_taken(&arena.map, i)) {
        if (i >= gap_start + count || i == arena.map.page_count) {
            return i >= gap_start + count;
        }
        const struct page *run = &arena.pages[i];
        i += run->count;
        gap_start = run->account && run->account != ledger_system() ? max_u64(i, gap_start) : gap_start;
    }
}

result arena_alloc(struct account *account, size_t bytes, void **out, struct err *err) {
    start();
    size_t count = pages_for(bytes);
    REQUIRE(count <= arena.map.page_count, err, ERR_MEMORY, "%zu bytes are more than the memory budget of %zu allows",
            bytes, arena.usage.budget_bytes);
    TRY(account_check(account, count * ARENA_PAGE_BYTES, err));
    *out = NULL;
    if (arena_could_fit(bytes)) {
        do {
            *out = take(account, bytes);
        } while (!*out && shrink_a_cache(count));
    }
    REQUIRE(*out, err, ERR_MEMORY, "the memory budget (%zu bytes, %zu in use) has no free run of %zu bytes",
            arena.usage.budget_bytes, arena.usage.used_bytes, bytes);
    arena_restore_headroom();
    return OK;
}

void *arena_alloc_plain(struct account *account, size_t bytes) {
    start();
    size_t count = pages_for(bytes);
    return count <= account_headroom(account) / ARENA_PAGE_BYTES ? take(account, bytes) : NULL;
}

void *arena_alloc_reserved(struct account *account, size_t bytes) {
    start();
    void *run = take(account, bytes);
    return run ? run : take_from(&arena.reserve, account, bytes);
}

bool arena_extend(void *run, size_t bytes) {
    struct page *page = run_at(run);
    if (pages_for(bytes) <= page->count) {
        sanitizer_unpoison(run, bytes);
        return true;
    }
    if (pages_for(bytes) >= PAGE_MAP_LARGE_RUN && index_of(run) < arena.map.large_floor) {
        return false;
    }
    size_t end = index_of(run) + page->count;
    size_t more = pages_for(bytes) - page->count;
    if (!page_map_is_free(&arena.map, end, more) || more > account_headroom(page->account) / ARENA_PAGE_BYTES) {
        return false;
    }
    page_map_take(&arena.map, end, more);
    add_pages(page, more);
    sanitizer_expose(run, bytes, page->count * ARENA_PAGE_BYTES);
    return true;
}

static void wipe_and_release(void *run, size_t dirty_bytes) {
    size_t first = index_of(run);
    size_t count = arena.pages[first].count;
    sanitizer_unpoison(run, dirty_bytes);
    explicit_bzero(run, dirty_bytes);
    sanitizer_poison(run, count * ARENA_PAGE_BYTES);
    memset(&arena.pages[first], 0, (arena.pages[first].slab_position ? count : 1) * sizeof(struct page));
    arena.usage.used_bytes -= count * ARENA_PAGE_BYTES;
    if (first < arena.map.page_count) {
        page_map_release(&arena.map, first, count);
    } else {
        page_map_release(&arena.reserve, first - arena.map.page_count, count);
    }
}

void arena_free(void *run, size_t dirty_bytes) {
    size_t size = arena_size_of(run);
    account_refund(TAKE(run_at(run)->account), size);
    dirty_bytes = min_u64(dirty_bytes, size);
    if (dirty_bytes <= WIPE_AT_ONCE_BYTES || !arena.defers_wiping) {
        wipe_and_release(run, dirty_bytes);
        return;
    }
    sanitizer_poison(run, size);
    sanitizer_unpoison(run, sizeof(struct dirty_run));
    *(struct dirty_run *)run = (struct dirty_run){arena.dirty, dirty_bytes, arena.freer};
    arena.dirty = run;
}

void arena_defer_wiping(void) {
    arena.defers_wiping = true;
}

static size_t wipe_step(struct dirty_run **link) {
    struct dirty_run *run = *link;
    if (!run) {
        return 0;
    }
    if (run->dirty_bytes < 2 * WIPE_STEP_BYTES) {
        size_t rest = run->dirty_bytes;
        *link = run->next;
        wipe_and_release(run, rest);
        return rest;
    }
    run->dirty_bytes -= WIPE_STEP_BYTES;
    uint8_t *step = (uint8_t *)run + run->dirty_bytes;
    sanitizer_unpoison(step, WIPE_STEP_BYTES);
    explicit_bzero(step, WIPE_STEP_BYTES);
    sanitizer_poison(step, WIPE_STEP_BYTES);
    return WIPE_STEP_BYTES;
}

size_t arena_wipe_step(void) {
    return wipe_step(&arena.dirty);
}

void arena_set_freer(uint64_t task_number) {
    arena.freer = task_number;
}

size_t arena_wipe_own_step(void) {
    struct dirty_run **link = &arena.dirty;
    while (*link && (*link)->freer != arena.freer) {
        link = &(*link)->next;
    }
    return wipe_step(link);
}

size_t arena_wipe_step_towards(size_t bytes) {
    return arena.dirty && page_map_find(&arena.map, pages_for(bytes)) == PAGE_MAP_NONE ? arena_wipe_step() : 0;
}

size_t arena_size_of(const void *run) {
    return run_at(run)->count * ARENA_PAGE_BYTES;
}

void arena_transfer(void *run, struct account *account) {
    struct page *page = run_at(run);
    account_refund(page->account, page->count * ARENA_PAGE_BYTES);
    account_force(account, page->count * ARENA_PAGE_BYTES);
    page->account = account;
}

void arena_disown(struct account *account) {
    size_t end = arena.map.page_count + arena.reserve.page_count;
    for (size_t i = 0; account->used && i < end; i += max_u64(arena.pages[i].count, 1)) {
        if (arena.pages[i].account == account) {
            arena_transfer(arena.base + i * ARENA_PAGE_BYTES, ledger_system());
        }
    }
    ASSERT(!account->used);
}

void arena_add_cache(struct arena_cache *cache) {
    struct arena_cache **end = &arena.caches;
    while (*end) {
        end = &(*end)->next;
    }
    *end = cache;
}

bool arena_has_run(size_t bytes) {
    return page_map_find(&arena.map, pages_for(bytes)) != PAGE_MAP_NONE;
}

bool arena_shrink_towards(size_t bytes) {
    return !arena_has_run(bytes) && arena_could_fit(bytes) && shrink_a_cache(pages_for(bytes));
}

static bool has_headroom(void) {
    if (!page_map_is_free(&arena.map, arena.headroom_page, HEADROOM_PAGES)) {
        arena.headroom_page = page_map_find(&arena.map, HEADROOM_PAGES);
    }
    return arena.headroom_page != PAGE_MAP_NONE;
}

void arena_restore_headroom(void) {
    // A run that waits to be wiped is as good as headroom: it is larger, and whoever needs it finishes the wiping.
    for (int shrinks = 0; !arena.dirty && !has_headroom(); shrinks++) {
        // What caches free may be scattered. The rest can wait for the next slice once any one block would fit.
        bool can_wait =
            shrinks >= STEPS_PER_SLICE && page_map_find(&arena.map, pages_for(ARENA_PLAIN_MAX_BYTES)) != PAGE_MAP_NONE;
        if (can_wait || !shrink_a_cache(HEADROOM_PAGES)) {
            return;
        }
    }
}

void arena_keep_headroom(void) {
    arena_restore_headroom();
    for (int steps = 0; steps < STEPS_PER_SLICE && arena.dirty && !has_headroom(); steps++) {
        arena_wipe_step();
    }
}

struct arena_usage arena_usage(void) {
    start();
    return arena.usage;
}

void arena_reset_peak(void) {
    arena.usage.peak_bytes = arena.usage.used_bytes;
}

size_t arena_budget_bytes(void) {
    return arena_usage().budget_bytes;
}

void arena_mark_slab(void *run) {
    struct page *first = run_at(run);
    for (uint32_t i = 0; i < first->count; i++) {
        first[i].slab_position = i + 1;
    }
}

void *arena_slab_of(const void *address) {
    size_t index = index_of(address);
    size_t position = arena.pages[index].slab_position;
    return position ? arena.base + (index - position + 1) * ARENA_PAGE_BYTES : NULL;
}

#ifdef CLOISTER_SANITIZE

void *arena_run_around(const void *address) {
    size_t index = ((uintptr_t)address - (uintptr_t)arena.base) / ARENA_PAGE_BYTES;
    if (index >= arena.map.page_count + arena.reserve.page_count) {
        return NULL;
    }
    while (!arena.pages[index].count) {
        index--;
    }
    return arena.base + index * ARENA_PAGE_BYTES;
}

void arena_each_span(void (*visit)(const void *start, size_t bytes)) {
    for (size_t first = page_map_next_taken(&arena.map, 0); first < arena.map.page_count;) {
        size_t end = min_u64(page_map_find_from(&arena.map, first, 1), arena.map.page_count);
        visit(arena.base + first * ARENA_PAGE_BYTES, (end - first) * ARENA_PAGE_BYTES);
        first = page_map_next_taken(&arena.map, end);
    }
}

bool arena_shrink_any_cache(void) {
    return shrink_a_cache(1);
}

#endif
