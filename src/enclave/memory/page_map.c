#include "enclave/memory/page_map.h"

#define ALL_BITS UINT64_MAX

static uint64_t word_of(const struct page_map *map, size_t page, bool is_taken) {
    return is_taken ? map->words[page / 64] : ~map->words[page / 64];
}

// The first page in [from, end) in that state, or `end`.
static size_t scan_up(const struct page_map *map, size_t from, size_t end, bool is_taken) {
    for (; from < end; from = (from | 63) + 1) {
        uint64_t bits = word_of(map, from, is_taken) >> from % 64;
        if (bits) {
            return min_u64(from + (size_t)__builtin_ctzll(bits), end);
        }
    }
    return end;
}

// One past the last page in [start, end) in that state, or `start`.
static size_t scan_down(const struct page_map *map, size_t start, size_t end, bool is_taken) {
    for (; end > start; end = (end - 1) & ~(size_t)63) {
        uint64_t bits = word_of(map, end - 1, is_taken) << (63 - (end - 1) % 64);
        if (bits) {
            return max_u64(end - (size_t)__builtin_clzll(bits), start);
        }
    }
    return start;
}

size_t page_map_find_from(const struct page_map *map, size_t from, size_t count) {
    for (;;) {
        size_t first = scan_up(map, from, map->page_count, false);
        if (count > map->page_count - first) {
            return PAGE_MAP_NONE;
        }
        from = scan_up(map, first, first + count, true);
        if (from == first + count) {
            return first;
        }
    }
}

static size_t find_highest(const struct page_map *map, size_t count) {
    for (size_t below = map->page_count;;) {
        size_t end = scan_down(map, 0, below, false);
        if (end < map->large_floor + count) {
            return PAGE_MAP_NONE;
        }
        below = scan_down(map, end - count, end, true);
        if (below == end - count) {
            return below;
        }
    }
}

size_t page_map_find(struct page_map *map, size_t count) {
    if (count >= PAGE_MAP_LARGE_RUN) {
        return find_highest(map, count);
    }
    if (count > PAGE_MAP_SMALL_RUN) {
        return page_map_find_from(map, map->first_fit[PAGE_MAP_SMALL_RUN], count);
    }
    map->first_fit[count] = page_map_find_from(map, map->first_fit[count], count);
    return map->first_fit[count];
}

size_t page_map_next_taken(const struct page_map *map, size_t from) {
    return scan_up(map, from, map->page_count, true);
}

bool page_map_is_free(const struct page_map *map, size_t first, size_t count) {
    return first <= map->page_count && count <= map->page_count - first &&
           scan_up(map, first, first + count, true) == first + count;
}

static void flip(struct page_map *map, size_t first, size_t count) {
    while (count) {
        size_t bits = min_u64(count, 64 - first % 64);
        map->words[first / 64] ^= ALL_BITS >> (64 - bits) << first % 64;
        first += bits;
        count -= bits;
    }
}

void page_map_take(struct page_map *map, size_t first, size_t count) {
    ASSERT(page_map_is_free(map, first, count));
    flip(map, first, count);
}

void page_map_release(struct page_map *map, size_t first, size_t count) {
    ASSERT(scan_up(map, first, first + count, false) == first + count);
    flip(map, first, count);
    for (size_t size = 1; size <= PAGE_MAP_SMALL_RUN; size++) {
        map->first_fit[size] = min_u64(map->first_fit[size], first >= size ? first - size + 1 : 0);
    }
}
