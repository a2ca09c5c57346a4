#include "enclave/store/bookmark.h"

#include "enclave/store/store.h"

#define BOOKMARKS_MAX 8

static struct bookmark {
    uint64_t position;  // 0 in a free place
    uint64_t number;    // rises with each that is put; 0 in a free place
    struct slice prefix;
    struct slice from;
    struct store_key room;  // `prefix` and `from` both lie at its start
} bookmarks[BOOKMARKS_MAX];

static uint64_t last_number;

void bookmark_put(struct slice prefix, uint64_t position, struct slice from) {
    struct bookmark *oldest = bookmarks;
    for (size_t i = 1; i < BOOKMARKS_MAX; i++) {
        oldest = bookmarks[i].number < oldest->number ? &bookmarks[i] : oldest;
    }
    oldest->position = position;
    oldest->number = ++last_number;
    oldest->from = store_key_join(&oldest->room, from, SLICE(""));
    oldest->prefix = slice_new(oldest->from.data, prefix.len);
}

struct slice bookmark_take(struct slice prefix, uint64_t position) {
    for (size_t i = 0; position && i < BOOKMARKS_MAX; i++) {
        if (bookmarks[i].position == position && slice_equal(bookmarks[i].prefix, prefix)) {
            bookmarks[i].position = bookmarks[i].number = 0;
            return bookmarks[i].from;
        }
    }
    return SLICE("");
}

void bookmarks_drop(struct slice prefix) {
    for (size_t i = 0; i < BOOKMARKS_MAX; i++) {
        if (slice_equal(bookmarks[i].prefix, prefix)) {
            bookmarks[i].position = bookmarks[i].number = 0;
        }
    }
}
