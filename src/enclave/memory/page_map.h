// Which pages are taken: a bitmap with searches for free runs. Large runs are found from the top and all others from
// the bottom, so that heap pages, stacks and small guests do not cut up the space that large memories need.
#pragma once

#include "base/defs.h"

#define PAGE_MAP_SMALL_RUN 16
#define PAGE_MAP_LARGE_RUN 256
#define PAGE_MAP_NONE SIZE_MAX

struct page_map {
    uint64_t *words;  // zeroed, with a bit for each page
    size_t page_count;
    // No large run starts below this. One that did would send the next small runs into the gaps between large ones.
    size_t large_floor;
    // No free run of n pages starts below first_fit[n].
    size_t first_fit[PAGE_MAP_SMALL_RUN + 1];
};

// The first page of a free run, or PAGE_MAP_NONE.
size_t page_map_find(struct page_map *map, size_t count);
// The same, searching only from page `from` upwards.
size_t page_map_find_from(const struct page_map *map, size_t from, size_t count);
// The first taken page from `from` upwards, or page_count.
size_t page_map_next_taken(const struct page_map *map, size_t from);
bool page_map_is_free(const struct page_map *map, size_t first, size_t count);
void page_map_take(struct page_map *map, size_t first, size_t count);
void page_map_release(struct page_map *map, size_t first, size_t count);
