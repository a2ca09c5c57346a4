// The matcher for compiled patterns. Vectorscan scans a whole block at once, and its callback only sets a bit.
#include "base/utf8.h"
#include "enclave/search/matcher.h"
#include "enclave/task/task.h"

#include <hs/hs_runtime.h>
#include <stdlib.h>
#include <string.h>

// A block can hold a match at each byte, so this also bounds the time in callbacks.
#define BLOCK_MAX_BYTES (16 * KIB)
#define BLOCK_MIN_BYTES 256
#define CALLBACK_NS 20

struct automaton_matcher {
    struct matcher base;
    struct automaton automaton;
    hs_scratch_t *scratch;
    hs_stream_t *stream;
    bool is_fresh;
    uint64_t block_start;  // in the stream
    size_t block_len;
    uint64_t ends[BLOCK_MAX_BYTES / 64];
    // Only if the automaton needs marks: a copy of the block, after the start of a character that the last one cut.
    size_t held_len;
    uint8_t window[];
};

static struct automaton_matcher *self_of(struct matcher *matcher) {
    return CONTAINER_OF(matcher, struct automaton_matcher, base);
}

static void restart(struct matcher *matcher) {
    self_of(matcher)->is_fresh = true;
}

static int on_match(unsigned id, unsigned long long from, unsigned long long to, unsigned flags, void *context) {
    (void)id, (void)from, (void)flags;
    struct automaton_matcher *self = context;
    // Held bytes are in the same line as the block's first.
    size_t last = to > self->block_start ? to - self->block_start - 1 : 0;
    ASSERT(last < self->block_len);
    self->ends[last / 64] |= (uint64_t)1 << last % 64;
    self->base.cost_ns += CALLBACK_NS;
    return 0;
}

static result scan(struct automaton_matcher *self, struct slice text, match_event_handler handler, struct err *err) {
    hs_error_t status =
        hs_scan_stream(self->stream, (const char *)text.data, (unsigned)text.len, 0, self->scratch, handler, self);
    REQUIRE(status == HS_SUCCESS, err, ERR_INTERNAL, "Vectorscan cannot scan: error %d", status);
    self->base.cost_ns += 100 + text.len * self->automaton.cost_ns_per_kib / KIB;
    return OK;
}

// The patterns expect an LF before every line, the first included.
static result begin_stream(struct automaton_matcher *self, struct err *err) {
    REQUIRE(hs_reset_stream(self->stream, 0, NULL, NULL, NULL) == HS_SUCCESS, err, ERR_INTERNAL,
            "Vectorscan cannot start a document");
    self->is_fresh = false;
    self->held_len = 0;
    self->block_start = 0;
    self->block_len = 1;
    return scan(self, SLICE("\n"), NULL, err);
}

static result scan_marked(struct automaton_matcher *self, struct slice block, struct err *err) {
    memcpy(self->window + self->held_len, block.data, block.len);
    size_t len = self->held_len + block.len;
    size_t whole_len = bytes_mark_invalid(self->window, len);
    self->base.cost_ns += len;
    TRY(scan(self, slice_new(self->window, whole_len), on_match, err));
    self->held_len = len - whole_len;
    memmove(self->window, self->window + whole_len, self->held_len);
    return OK;
}

static result enter(struct matcher *matcher, struct slice block, struct err *err) {
    struct automaton_matcher *self = self_of(matcher);
    ASSERT(block.len <= BLOCK_MAX_BYTES);
    if (self->is_fresh) {
        TRY(begin_stream(self, err));
    }
    self->block_start += self->block_len;
    self->block_len = block.len;
    memset(self->ends, 0, round_up(block.len, 64) / 8);
    return self->automaton.needs_marks ? scan_marked(self, block, err) : scan(self, block, on_match, err);
}

static size_t next(struct matcher *matcher, size_t from) {
    const struct automaton_matcher *self = self_of(matcher);
    for (; from < self->block_len; from = (from | 63) + 1) {
        uint64_t bits = self->ends[from / 64] >> from % 64;
        if (bits) {
            return from + (size_t)__builtin_ctzll(bits);
        }
    }
    return NOT_FOUND;
}

static void leave(struct matcher *matcher) {
    (void)matcher;
}

static void release(struct matcher *matcher) {
    struct automaton_matcher *self = self_of(matcher);
    if (self->stream) {
        hs_close_stream(self->stream, NULL, NULL, NULL);
    }
    hs_free_scratch(self->scratch);
    free(self);
}

result automaton_matcher_new(const struct automaton *automaton, struct matcher **out, struct err *err) {
    static const struct matcher_kind kind = {restart, enter, next, leave, release};
    struct automaton_matcher *self =
        calloc(1, sizeof *self + (automaton->needs_marks ? BLOCK_MAX_BYTES + UTF8_MAX_BYTES : 0));
    REQUIRE_MEMORY(self, err);
    size_t slice_bytes = TASK_SLICE_NS * KIB / automaton->cost_ns_per_kib;
    self->base = (struct matcher){&kind, min_u64(max_u64(slice_bytes, BLOCK_MIN_BYTES), BLOCK_MAX_BYTES)};
    self->automaton = *automaton;
    self->is_fresh = true;
    hs_error_t status = hs_alloc_scratch(automaton->database, &self->scratch);
    status = status ? status : hs_open_stream(automaton->database, 0, &self->stream);
    if (status) {
        release(&self->base);
        REQUIRE_MEMORY(status != HS_NOMEM, err);
        return FAIL(err, ERR_INTERNAL, "Vectorscan cannot run the patterns: error %d", status);
    }
    *out = &self->base;
    return OK;
}
