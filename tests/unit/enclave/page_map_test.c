#include "enclave/memory/page_map.h"

#include "unit.h"

// Not a multiple of 64, so that the last word has bits that are no pages.
#define PAGE_COUNT 1400
#define LARGE_FLOOR 100

static bool is_taken[PAGE_COUNT];

static bool model_is_free(size_t first, size_t count) {
    return first + count <= PAGE_COUNT && !memchr(is_taken + first, true, count);
}

static size_t model_find(size_t count) {
    size_t found = PAGE_MAP_NONE;
    for (size_t first = count >= PAGE_MAP_LARGE_RUN ? LARGE_FLOOR : 0; first < PAGE_COUNT; first++) {
        if (model_is_free(first, count) && (found == PAGE_MAP_NONE || count >= PAGE_MAP_LARGE_RUN)) {
            found = first;
        }
    }
    return found;
}

TEST(page_map_finds_the_lowest_small_run_and_the_highest_large_one) {
    uint64_t words[PAGE_COUNT / 64 + 1] = {0};
    struct page_map map = {.words = words, .page_count = PAGE_COUNT, .large_floor = LARGE_FLOOR};
    struct {
        size_t first;
        size_t count;
    } runs[100] = {0};
    size_t refusals = 0;
    for (int round = 0; round < 10000; round++) {
        __auto_type run = &runs[unit_random(COUNT_OF(runs))];
        if (run->count) {
            page_map_release(&map, run->first, run->count);
            memset(is_taken + run->first, false, run->count);
            run->count = 0;
            continue;
        }
        size_t count = 1 + unit_random(unit_random(4) ? PAGE_MAP_SMALL_RUN + 2 : PAGE_MAP_LARGE_RUN + 60);
        size_t probe = unit_random(PAGE_COUNT);
        assert_int_equal(page_map_is_free(&map, probe, count), model_is_free(probe, count));
        run->first = page_map_find(&map, count);
        assert_int_equal(run->first, model_find(count));
        refusals += run->first == PAGE_MAP_NONE;
        if (run->first != PAGE_MAP_NONE) {
            page_map_take(&map, run->first, count);
            memset(is_taken + run->first, true, count);
            run->count = count;
        }
    }
    assert_true(refusals > 0);
}

TEST(page_map_gives_out_its_last_page_and_none_beyond) {
    uint64_t words[2] = {0};
    struct page_map map = {.words = words, .page_count = 65};
    assert_int_equal(page_map_find(&map, 66), PAGE_MAP_NONE);
    assert_int_equal(page_map_find(&map, 65), 0);
    page_map_take(&map, 0, 64);
    assert_int_equal(page_map_find(&map, 2), PAGE_MAP_NONE);
    assert_int_equal(page_map_find(&map, 1), 64);
    assert_false(page_map_is_free(&map, 64, SIZE_MAX));
    assert_false(page_map_is_free(&map, PAGE_MAP_NONE, 2));
}
