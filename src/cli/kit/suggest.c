#include "cli/kit/suggest.h"

#include <ctype.h>
#include <string.h>

#define WORD_MAX_BYTES 32
#define ABBREVIATION_MIN_BYTES 3

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static size_t edit_distance(struct slice a, struct slice b) {
    size_t cost[WORD_MAX_BYTES + 1][WORD_MAX_BYTES + 1];
    for (size_t i = 0; i <= a.len; i++) {
        for (size_t j = 0; j <= b.len; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            size_t replaced = cost[i - 1][j - 1] + (tolower(a.data[i - 1]) != b.data[j - 1]);
            cost[i][j] = min_u64(replaced, min_u64(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1]) {
                cost[i][j] = min_u64(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a.len][b.len];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate) {
    struct slice typed = suggestion->typed;
    struct slice offered = slice_from_text(candidate);
    if (typed.len > WORD_MAX_BYTES || offered.len > WORD_MAX_BYTES) {
        return;
    }
    size_t distance = edit_distance(typed, offered);
    bool is_part = typed.len >= ABBREVIATION_MIN_BYTES && memmem(offered.data, offered.len, typed.data, typed.len);
    bool is_close = is_part || distance <= max_u64(1, offered.len / 3);
    if (is_close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
