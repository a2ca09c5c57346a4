// An owned, growing run of bytes with a limit. Write freely, then check buf_finish once: the first failure sticks.
// In the enclave the allocator wipes whatever is freed, so growth and buf_free leave no copy behind.
#pragma once

#include "base/err.h"
#include "base/slice.h"

struct buf {
    uint8_t *data;
    size_t len;
    size_t capacity;
    size_t limit;
    enum err_code failure;
};

static inline struct buf buf_with_limit(size_t limit_bytes) {
    return (struct buf){.limit = limit_bytes};
}

static inline struct slice buf_slice(const struct buf *buf) {
    return slice_new(buf->data, buf->len);
}

// Leaves an empty buffer with the same limit.
void buf_free(struct buf *buf);
// Empties the buffer and forgets a failure, but keeps its memory.
void buf_clear(struct buf *buf);
// Moves the contents out, leaving an empty buffer with the same limit.
struct buf buf_move(struct buf *buf);
// Removes up to `len` bytes from the front.
void buf_drop(struct buf *buf, size_t len);

// The capacity that the buffer would grow to in order to hold `extra` more bytes.
size_t buf_capacity_for(const struct buf *buf, size_t extra);
// Makes room for `extra` more bytes. Growing may copy the contents in one step.
MUST_USE bool buf_reserve(struct buf *buf, size_t extra);
// Adds `len` bytes for the caller to fill and returns them, or NULL on failure. buf_shorten gives back unused ones.
uint8_t *buf_extend(struct buf *buf, size_t len);
void buf_shorten(struct buf *buf, size_t by);

void buf_put(struct buf *buf, struct slice bytes);
void buf_put_text(struct buf *buf, const char *text);
void buf_put_u8(struct buf *buf, uint8_t value);
// The counterparts of slice_take_u32, slice_take_u64 and slice_take_prefixed.
void buf_put_u32(struct buf *buf, uint32_t value);
void buf_put_u64(struct buf *buf, uint64_t value);
void buf_put_prefixed(struct buf *buf, struct slice bytes);
void buf_put_decimal(struct buf *buf, uint64_t value);
void buf_put_hex(struct buf *buf, struct slice bytes);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);

// Reports the first failure as ERR_LIMIT or ERR_MEMORY. `what` names the contents, such as "the reply".
RESULT buf_finish(const struct buf *buf, const char *what, struct err *err);
