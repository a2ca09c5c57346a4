#include "enclave/search/pattern/charset.h"

#include <string.h>
#include <utf8proc.h>

// No later code point has a case.
#define CASED_END 0x1F000
#define FOLDS_MAX 2048
#define RANGES_OF(array) {array, COUNT_OF(array)}

// ASCII, then Unicode's main blocks of spaces, punctuation and symbols. An exact list of letters would take hundreds
// of states for each \w.
static const struct range non_word[] = {
    {0, '/'},         {':', '@'},       {'[', '^'},       {'`', '`'},       {'{', 0xA9},        {0xAB, 0xB4},
    {0xB6, 0xB9},     {0xBB, 0xBF},     {0xD7, 0xD7},     {0xF7, 0xF7},     {0x2000, 0x20FF},   {0x2140, 0x2BFF},
    {0x3000, 0x3004}, {0x3008, 0x3020}, {0xFF01, 0xFF0F}, {0xFF1A, 0xFF20}, {0x1F000, 0x1FFFF},
};
static const struct range everything[] = {{0, CHAR_INVALID}};
static const struct range digit[] = {{'0', '9'}};
static const struct range xdigit[] = {{'0', '9'}, {'A', 'F'}, {'a', 'f'}};
static const struct range blank[] = {{'\t', '\t'},     {' ', ' '},       {0xA0, 0xA0},    {0x2000, 0x200A},
                                     {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
static const struct range vertical[] = {{'\n', '\r'}, {0x85, 0x85}, {0x2028, 0x2029}};
static const struct range control[] = {{0, 0x1F}, {0x7F, 0x9F}};
static const struct range underscore[] = {{'_', '_'}};

// A class is its `added` sets without its `removed` ones.
static const struct class {
    const char *name;
    struct ranges added[2];
    struct ranges removed[3];
} classes[] = {
    {"word", {RANGES_OF(everything)}, {RANGES_OF(non_word)}},
    {"alnum", {RANGES_OF(everything)}, {RANGES_OF(non_word), RANGES_OF(underscore)}},
    {"alpha", {RANGES_OF(everything)}, {RANGES_OF(non_word), RANGES_OF(underscore), RANGES_OF(digit)}},
    {"digit", {RANGES_OF(digit)}},
    {"xdigit", {RANGES_OF(xdigit)}},
    {"blank", {RANGES_OF(blank)}},
    {"space", {RANGES_OF(blank), RANGES_OF(vertical)}},
    {"cntrl", {RANGES_OF(control)}},
    {"print", {RANGES_OF(everything)}, {RANGES_OF(control)}},
    {"graph", {RANGES_OF(everything)}, {RANGES_OF(control), RANGES_OF(blank), RANGES_OF(vertical)}},
    {"punct",
     {RANGES_OF(non_word), RANGES_OF(underscore)},
     {RANGES_OF(control), RANGES_OF(blank), RANGES_OF(vertical)}},
};

// The first range that ends at or after `value`.
static size_t first_reaching(struct ranges ranges, uint32_t value) {
    size_t low = 0;
    for (size_t high = ranges.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges.items[middle].last < value) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

enum overlap ranges_overlap(struct ranges ranges, uint32_t first, uint32_t last) {
    size_t i = first_reaching(ranges, first);
    if (i == ranges.count || ranges.items[i].first > last) {
        return OVERLAP_NONE;
    }
    return ranges.items[i].first <= first && ranges.items[i].last >= last ? OVERLAP_ALL : OVERLAP_SOME;
}

void charset_add(struct charset *set, uint32_t first, uint32_t last) {
    size_t from = first_reaching(charset_ranges(set), first ? first - 1 : 0);
    size_t to = from;
    for (; to < set->count && set->items[to].first <= last + 1; to++) {
        first = (uint32_t)min_u64(first, set->items[to].first);
        last = (uint32_t)max_u64(last, set->items[to].last);
    }
    if (from == to && set->count == CHARSET_RANGES_MAX) {
        set->has_overflowed = true;
        return;
    }
    memmove(&set->items[from + 1], &set->items[to], (set->count - to) * sizeof set->items[0]);
    set->items[from] = (struct range){first, last};
    set->count = set->count + 1 + from - to;
}

void charset_add_all(struct charset *set, struct ranges ranges) {
    charset_add_except(set, ranges, (struct ranges){0});
}

void charset_add_except(struct charset *set, struct ranges ranges, struct ranges excluded) {
    for (size_t i = 0; i < ranges.count; i++) {
        struct range left = ranges.items[i];
        size_t gap = first_reaching(excluded, left.first);
        for (; gap < excluded.count && excluded.items[gap].first <= left.last; gap++) {
            if (left.first < excluded.items[gap].first) {
                charset_add(set, left.first, excluded.items[gap].first - 1);
            }
            left.first = excluded.items[gap].last + 1;
        }
        if (left.first <= left.last) {
            charset_add(set, left.first, left.last);
        }
    }
}

static void add_category(struct charset *set, utf8proc_category_t category) {
    for (uint32_t letter = 0; letter < CASED_END; letter++) {
        if (utf8proc_category((int32_t)letter) == category) {
            charset_add(set, letter, letter);
        }
    }
}

bool charset_add_class(struct charset *set, struct slice name) {
    if (slice_is(name, "upper") || slice_is(name, "lower")) {
        add_category(set, slice_is(name, "upper") ? UTF8PROC_CATEGORY_LU : UTF8PROC_CATEGORY_LL);
        return true;
    }
    for (const struct class *class = classes; class < classes + COUNT_OF(classes); class ++) {
        if (slice_is(name, class->name)) {
            struct charset removed = {0};
            for (size_t i = 0; i < COUNT_OF(class->removed); i++) {
                charset_add_all(&removed, class->removed[i]);
            }
            for (size_t i = 0; i < COUNT_OF(class->added); i++) {
                charset_add_except(set, class->added[i], charset_ranges(&removed));
            }
            return true;
        }
    }
    return false;
}

// Each letter that folds to another. ASCII stays apart from the rest (the Kelvin sign is no k), so that an ASCII word
// stays a plain string, which Vectorscan finds much faster.
static struct fold {
    uint32_t letter;
    uint32_t folded;
} folds[FOLDS_MAX];
static size_t fold_count;

static void list_folds(void) {
    for (uint32_t letter = 0; letter < CASED_END; letter++) {
        uint32_t folded = (uint32_t)utf8proc_tolower(utf8proc_toupper((int32_t)letter));
        if (folded != letter && (folded < 0x80) == (letter < 0x80)) {
            ASSERT(fold_count < FOLDS_MAX);
            folds[fold_count++] = (struct fold){letter, folded};
        }
    }
}

static void add_if_has(struct charset *set, uint32_t member, uint32_t added) {
    if (ranges_overlap(charset_ranges(set), member, member)) {
        charset_add(set, added, added);
    }
}

void charset_fold(struct charset *set) {
    if (!fold_count) {
        list_folds();
    }
    bool is_ascii = !ranges_overlap(charset_ranges(set), 0x80, CHAR_INVALID);
    size_t count = is_ascii ? 'Z' - 'A' + 1 : fold_count;
    for (size_t i = 0; i < count; i++) {
        add_if_has(set, folds[i].letter, folds[i].folded);
    }
    for (size_t i = 0; i < count; i++) {
        add_if_has(set, folds[i].folded, folds[i].letter);
    }
}

struct ranges ranges_everything(void) {
    return (struct ranges)RANGES_OF(everything);
}

struct ranges ranges_non_word(void) {
    return (struct ranges)RANGES_OF(non_word);
}

struct ranges ranges_word(void) {
    static struct charset word;
    if (!word.count) {
        charset_add_except(&word, ranges_everything(), ranges_non_word());
    }
    return charset_ranges(&word);
}
