// The matcher for one plain string.
#include "enclave/search/matcher.h"

#include <stdlib.h>
#include <string.h>

struct literal_matcher {
    struct matcher base;
    struct slice needle;
    struct slice block;
    size_t used;  // how much of the block lies before the end of its last match
    // Starts with the bytes before the block in which a match may have begun: fewer than the needle has.
    size_t tail_len;
    uint8_t seam[];
};

static struct literal_matcher *self_of(struct matcher *matcher) {
    return CONTAINER_OF(matcher, struct literal_matcher, base);
}

static void restart(struct matcher *matcher) {
    self_of(matcher)->tail_len = 0;
}

static result enter(struct matcher *matcher, struct slice block, struct err *err) {
    (void)err;
    self_of(matcher)->block = block;
    self_of(matcher)->used = 0;
    return OK;
}

// These two return how much of the block lies before the end of a match, or 0 for none.
static size_t find_across_seam(struct literal_matcher *self) {
    size_t head_len = min_u64(self->block.len, self->needle.len - 1);
    memcpy(self->seam + self->tail_len, self->block.data, head_len);
    size_t at = bytes_find(slice_new(self->seam, self->tail_len + head_len), self->needle, &self->base.cost_ns);
    return at == NOT_FOUND ? 0 : at + self->needle.len - self->tail_len;
}

static size_t find_in_block(struct literal_matcher *self, size_t from) {
    struct slice rest = slice_new(self->block.data + from, self->block.len - from);
    size_t at = bytes_find(rest, self->needle, &self->base.cost_ns);
    return at == NOT_FOUND ? 0 : from + at + self->needle.len;
}

static size_t next(struct matcher *matcher, size_t from) {
    struct literal_matcher *self = self_of(matcher);
    size_t end = !from && self->tail_len ? find_across_seam(self) : 0;
    end = end ? end : find_in_block(self, from);
    if (!end) {
        return NOT_FOUND;
    }
    self->used = end;
    self->tail_len = 0;
    return end - 1;
}

static void leave(struct matcher *matcher) {
    struct literal_matcher *self = self_of(matcher);
    size_t new_len = min_u64(self->block.len - self->used, self->needle.len - 1);
    size_t old_len = min_u64(self->tail_len, self->needle.len - 1 - new_len);
    memmove(self->seam, self->seam + self->tail_len - old_len, old_len);
    memcpy(self->seam + old_len, self->block.data + self->block.len - new_len, new_len);
    self->tail_len = old_len + new_len;
}

static void release(struct matcher *matcher) {
    free(self_of(matcher));
}

result literal_matcher_new(struct slice needle, struct matcher **out, struct err *err) {
    static const struct matcher_kind kind = {restart, enter, next, leave, release};
    struct literal_matcher *self = calloc(1, sizeof *self + 2 * needle.len);
    REQUIRE_MEMORY(self, err);
    self->base = (struct matcher){.kind = &kind, .block_bytes = 64 * KIB};
    self->needle = needle;
    *out = &self->base;
    return OK;
}
