#include "enclave/engine/image.h"

#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"

#include <string.h>

#define PAGE ARENA_PAGE_BYTES
// The bytes are in the CPU's caches more often than not.
#define PAGE_COST_NS 150
#define ABSENT UINT32_MAX

struct image {
    uint8_t *pages;
    size_t page_count;  // of the memory
    uint32_t places[];  // of each in `pages`, or ABSENT for one of zeros
};

static bool is_zero(const uint8_t *page) {
    static const uint8_t zeros[PAGE];
    return memcmp(page, zeros, PAGE) == 0;
}

static void *spare_run(size_t bytes) {
    return arena_alloc_plain(ledger_system(), bytes);
}

struct image *image_new(struct slice memory) {
    size_t page_count = memory.len / PAGE;
    struct image *image = spare_run(sizeof *image + page_count * sizeof image->places[0]);
    if (!image) {
        return NULL;
    }
    image->page_count = page_count;
    uint32_t used = 0;
    for (size_t i = 0; i < page_count; i++) {
        image->places[i] = is_zero(memory.data + i * PAGE) ? ABSENT : used++;
        task_pause(PAGE_COST_NS);
    }
    image->pages = spare_run(used * PAGE);
    if (!image->pages) {
        arena_free(image, SIZE_MAX);
        return NULL;
    }
    for (size_t i = 0; i < page_count; i++) {
        if (image->places[i] != ABSENT) {
            memcpy(image->pages + image->places[i] * PAGE, memory.data + i * PAGE, PAGE);
            task_pause(PAGE_COST_NS);
        }
    }
    return image;
}

void image_free(struct image *image) {
    arena_free(image->pages, SIZE_MAX);
    arena_free(image, SIZE_MAX);
}

size_t image_cost_bytes(const struct image *image) {
    return arena_size_of(image) + arena_size_of(image->pages);
}

static uint32_t place_of(const struct image *image, size_t page) {
    return page < image->page_count ? image->places[page] : ABSENT;
}

uint64_t image_restore_step(const struct image *image, uint8_t *memory, size_t size, size_t *position) {
    size_t first = *position / PAGE;
    size_t most = min_u64(size - *position, TASK_STEP_BYTES) / PAGE;
    uint32_t place = place_of(image, first);
    size_t count = 1;
    while (count < most && (place_of(image, first + count) == ABSENT) == (place == ABSENT)) {
        count++;
    }
    if (place == ABSENT) {
        memset(memory + *position, 0, count * PAGE);
    } else {
        memcpy(memory + *position, image->pages + place * PAGE, count * PAGE);
    }
    *position += count * PAGE;
    return count * PAGE_COST_NS;
}
