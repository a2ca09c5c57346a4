// Which pages are taken: a bitmap with searches for free runs. Small runs are found from the bottom and large ones from
// the top, so that long-lived heap pages do not cut up the space that guest memories need.
#pragma once

#include "base/defs.h"

#define PAGE_MAP_SMALL_RUN 16
#define PAGE_MAP_NONE SIZE_MAX

struct page_map {
    uint64_t *words;  // zeroed, with a bit for each page
    size_t page_count;
    // No free run of n pages starts below first_fit[n].
    size_t first_fit[PAGE_MAP_SMALL_RUN + 1];
};

// The first page of a free run, or PAGE_MAP_NONE.
size_t page_map_find(struct page_map *map, size_t count);
// The same, searching only from page `from` upwards.
size_t page_map_find_from(const struct page_map *map, size_t from, size_t count);
bool page_map_is_free(const struct page_map *map, size_t first, size_t count);
void page_map_take(struct page_map *map, size_t first, size_t count);
void page_map_release(struct page_map *map, size_t first, size_t count);
