#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 128

void buf_free(struct buf *buf) {
    free(buf_move(buf).data);
}

void buf_clear(struct buf *buf) {
    buf->len = 0;
    buf->failure = ERR_NONE;
}

struct buf buf_move(struct buf *buf) {
    struct buf moved = *buf;
    *buf = buf_with_limit(moved.limit);
    return moved;
}

void buf_drop(struct buf *buf, size_t len) {
    struct slice rest = buf_slice(buf);
    slice_take_up_to(&rest, len);
    if (rest.len) {
        memmove(buf->data, rest.data, rest.len);
    }
    buf->len = rest.len;
}

size_t buf_capacity_for(const struct buf *buf, size_t extra) {
    size_t grown = max_u64(buf->capacity + buf->capacity / 2, FIRST_CAPACITY);
    return min_u64(max_u64(buf->len + extra, grown), buf->limit);
}

bool buf_reserve(struct buf *buf, size_t extra) {
    if (!buf->failure && extra > buf->limit - buf->len) {
        buf->failure = ERR_LIMIT;
    }
    if (buf->failure || extra <= buf->capacity - buf->len) {
        return !buf->failure;
    }
    size_t capacity = buf_capacity_for(buf, extra);
    uint8_t *data = realloc(buf->data, capacity);
    if (!data) {
        buf->failure = ERR_MEMORY;
        return false;
    }
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

uint8_t *buf_extend(struct buf *buf, size_t len) {
    if (!buf_reserve(buf, len) || !buf->data) {
        return NULL;
    }
    buf->len += len;
    return buf->data + buf->len - len;
}

void buf_shorten(struct buf *buf, size_t by) {
    ASSERT(by <= buf->len);
    buf->len -= by;
}

void buf_put(struct buf *buf, struct slice bytes) {
    uint8_t *room = bytes.len ? buf_extend(buf, bytes.len) : NULL;
    if (room) {
        memcpy(room, bytes.data, bytes.len);
    }
}

void buf_put_text(struct buf *buf, const char *text) {
    buf_put(buf, slice_from_text(text));
}

void buf_put_u8(struct buf *buf, uint8_t value) {
    buf_put(buf, SLICE_OF(value));
}

void buf_put_u32(struct buf *buf, uint32_t value) {
    buf_put(buf, SLICE_OF(value));
}

void buf_put_u64(struct buf *buf, uint64_t value) {
    buf_put(buf, SLICE_OF(value));
}

void buf_put_prefixed(struct buf *buf, struct slice bytes) {
    ASSERT(bytes.len <= UINT32_MAX);
    buf_put_u32(buf, (uint32_t)bytes.len);
    buf_put(buf, bytes);
}

void buf_put_decimal(struct buf *buf, uint64_t value) {
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buf_put(buf, slice_new(digits + start, sizeof digits - start));
}

void buf_put_hex(struct buf *buf, struct slice bytes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.len; i++) {
        char pair[] = {digits[bytes.data[i] >> 4], digits[bytes.data[i] & 15]};
        buf_put(buf, SLICE_OF(pair));
    }
}

void buf_printf(struct buf *buf, const char *format, ...) {
    DEFER(freep) char *text = NULL;
    va_list args;
    va_start(args, format);
    int len = vasprintf(&text, format, args);
    va_end(args);
    if (len < 0) {
        text = NULL;
        buf->failure = buf->failure ? buf->failure : ERR_MEMORY;
        return;
    }
    buf_put(buf, slice_new(text, (size_t)len));
}

result buf_finish(const struct buf *buf, const char *what, struct err *err) {
    REQUIRE(buf->failure != ERR_LIMIT, err, ERR_LIMIT, "%s is larger than the limit of %zu bytes", what, buf->limit);
    REQUIRE(!buf->failure, err, ERR_MEMORY, "not enough memory for %s", what);
    return OK;
}
