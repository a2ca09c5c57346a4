// Sets of characters, as sorted ranges of code points.
#pragma once

#include "base/slice.h"

// Stands for any byte that is no part of a UTF-8 character.
#define CHAR_INVALID 0x110000
#define CHARSET_RANGES_MAX 1024

struct range {
    uint32_t first;
    uint32_t last;
};

// A borrowed set. Its ranges are in order, and no two touch.
struct ranges {
    const struct range *items;
    size_t count;
};

// A set being made. Zeroed memory is empty.
struct charset {
    size_t count;
    bool has_overflowed;
    struct range items[CHARSET_RANGES_MAX];
};

static inline struct ranges charset_ranges(const struct charset *set) {
    return (struct ranges){set->items, set->count};
}

void charset_add(struct charset *set, uint32_t first, uint32_t last);
void charset_add_all(struct charset *set, struct ranges ranges);
// Adds what is in `ranges` and not in `excluded`.
void charset_add_except(struct charset *set, struct ranges ranges, struct ranges excluded);
// Adds a POSIX class such as "alpha", or "word". False if there is none of that name.
MUST_USE bool charset_add_class(struct charset *set, struct slice name);
// Adds the other cases of each letter.
void charset_fold(struct charset *set);

enum overlap {
    OVERLAP_NONE,
    OVERLAP_SOME,
    OVERLAP_ALL
};
// How much of first..last is in the set.
enum overlap ranges_overlap(struct ranges ranges, uint32_t first, uint32_t last);

struct ranges ranges_everything(void);
// Words are made of everything else.
struct ranges ranges_non_word(void);
struct ranges ranges_word(void);
