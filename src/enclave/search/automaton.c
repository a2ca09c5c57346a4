// The matcher for compiled patterns. Vectorscan scans a whole block at once, and its callback only sets a bit.
#include "base/utf8.h"
#include "enclave/search/matcher.h"
#include "enclave/task/sliced.h"

#include <hs/hs_runtime.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_MAX_BYTES (16 * KIB)
#define BLOCK_MIN_BYTES 64
#define CALLBACKS_MAX (BLOCK_MAX_BYTES + KIB)
#define CALLBACK_NS 20

struct automaton_matcher {
    struct matcher base;
    struct automaton automaton;
    hs_scratch_t *scratch;
    hs_stream_t *stream;
    hs_stream_t *snapshot;  // of the stream before the current scan
    uint64_t snapshot_ns;
    size_t callbacks_left;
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
    return --self->callbacks_left == 0;
}

// Scans all of `text`, or else nothing. The bits that it sets are right either way.
static result try_scan(struct automaton_matcher *self, struct slice text, bool *is_scanned, struct err *err) {
    self->callbacks_left = text.len > 1 ? CALLBACKS_MAX : SIZE_MAX;
    self->base.cost_ns += self->snapshot_ns + text.len * self->automaton.cost_ns_per_kib / KIB;
    hs_error_t status = hs_reset_and_copy_stream(self->snapshot, self->stream, NULL, NULL, NULL);
    if (!status) {
        const char *bytes = (const char *)text.data;
        status = hs_scan_stream(self->stream, bytes, (unsigned)text.len, 0, self->scratch, on_match, self);
    }
    *is_scanned = !status;
    if (status == HS_SCAN_TERMINATED) {
        status = hs_reset_and_copy_stream(self->stream, self->snapshot, NULL, NULL, NULL);
    }
    REQUIRE(!status, err, ERR_INTERNAL, "Vectorscan cannot scan: error %d", status);
    return OK;
}

// Thousands of patterns can match at every byte, and a callback cannot let other tasks run. So a scan with too many
// matches is undone, and done again in smaller parts.
static result scan(struct automaton_matcher *self, struct slice text, struct err *err) {
    for (size_t part_len = text.len; text.len;) {
        struct slice rest = text;
        bool is_scanned = false;
        TRY(try_scan(self, slice_take_up_to(&rest, part_len), &is_scanned, err));
        if (is_scanned) {
            text = rest;
        } else {
            part_len = (part_len + 3) / 4;
        }
        TRY(matcher_step(&self->base, 0, err));
    }
    return OK;
}

// The patterns expect an LF before every line, the first included.
static result begin_stream(struct automaton_matcher *self, struct err *err) {
    REQUIRE(hs_reset_stream(self->stream, 0, NULL, NULL, NULL) == HS_SUCCESS, err, ERR_INTERNAL,
            "Vectorscan cannot start a document");
    self->is_fresh = false;
    self->held_len = 0;
    self->block_start = 0;
    self->block_len = 1;  // the next block clears its bit
    return scan(self, SLICE("\n"), err);
}

static result scan_marked(struct automaton_matcher *self, struct slice block, struct err *err) {
    memcpy(self->window + self->held_len, block.data, block.len);
    size_t len = self->held_len + block.len;
    size_t whole_len = bytes_mark_invalid(self->window, len);
    self->base.cost_ns += len;
    TRY(scan(self, slice_new(self->window, whole_len), err));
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
    return self->automaton.needs_marks ? scan_marked(self, block, err) : scan(self, block, err);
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
    hs_close_stream(self->stream, NULL, NULL, NULL);
    hs_close_stream(self->snapshot, NULL, NULL, NULL);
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
    status = status ? status : hs_open_stream(automaton->database, 0, &self->snapshot);
    size_t stream_bytes = 0;
    status = status ? status : hs_stream_size(automaton->database, &stream_bytes);
    self->snapshot_ns = 100 + sliced_copy_cost_ns(stream_bytes);
    if (status) {
        release(&self->base);
        REQUIRE_MEMORY(status != HS_NOMEM, err);
        return FAIL(err, ERR_INTERNAL, "Vectorscan cannot run the patterns: error %d", status);
    }
    *out = &self->base;
    return OK;
}
