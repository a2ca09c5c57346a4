#include "enclave/search/lines.h"

#include "enclave/search/bytes.h"

#include <string.h>

void lines_init(struct lines *lines, bool are_numbered) {
    // One more for a CR, which turns out to be part of the line's end only later.
    *lines = (struct lines){.are_numbered = are_numbered, .kept = buf_with_limit(SEARCH_LINE_KEPT_BYTES + 1)};
}

void lines_free(struct lines *lines) {
    buf_free(&lines->kept);
}

static void begin_line(struct lines *lines, uint64_t offset) {
    lines->offset = offset;
    lines->is_long = false;
    lines->ends_in_cr = false;
    buf_clear(&lines->kept);
}

void lines_restart(struct lines *lines, enum text_encoding encoding, uint64_t offset) {
    lines->encoding = encoding;
    lines->number = 1;
    begin_line(lines, offset);
}

void lines_enter(struct lines *lines, struct slice block, uint64_t offset) {
    lines->block = block;
    lines->start = 0;
    lines->mark = 0;
    lines->mark_offset = offset;
}

// In a block, `at` never goes back.
static uint64_t stored_offset(struct lines *lines, size_t at) {
    if (lines->encoding == TEXT_BYTES) {
        lines->mark_offset += at - lines->mark;
        lines->mark = at;
    }
    for (; lines->mark < at; lines->mark++) {
        uint8_t byte = lines->block.data[lines->mark];
        size_t units = (size_t)((byte & 0xC0) != 0x80) + (size_t)(byte >= 0xF0);
        lines->mark_offset += 2 * units;
    }
    return lines->mark_offset;
}

void lines_seek(struct lines *lines, size_t at) {
    const uint8_t *from = lines->block.data + lines->start;
    const uint8_t *lf = memrchr(from, '\n', at - lines->start);
    if (!lf) {
        return;
    }
    size_t passed = (size_t)(lf - from) + 1;
    lines->number += lines->are_numbered ? bytes_count(slice_new(from, passed), '\n') : 0;
    lines->start += passed;
    begin_line(lines, stored_offset(lines, lines->start));
}

static result keep(struct lines *lines, struct slice part, struct err *err) {
    if (!part.len) {
        return OK;
    }
    lines->ends_in_cr = part.data[part.len - 1] == '\r';
    lines->is_long |= part.len > lines->kept.limit - lines->kept.len;
    if (!lines->is_long) {
        buf_put(&lines->kept, part);
    }
    return buf_finish(&lines->kept, "a line", err);
}

result lines_take(struct lines *lines, size_t lf, struct search_line *out, struct err *err) {
    struct slice text = slice_new(lines->block.data + lines->start, lf - lines->start);
    if (lines->kept.len || lines->is_long) {
        TRY(keep(lines, text, err));
        text = buf_slice(&lines->kept);
    } else {
        lines->ends_in_cr = text.len && text.data[text.len - 1] == '\r';
    }
    size_t cr_len = lines->ends_in_cr ? 1 : 0;
    bool is_long = lines->is_long || text.len - cr_len > SEARCH_LINE_KEPT_BYTES;
    *out = (struct search_line){
        .number = lines->are_numbered ? lines->number : 0,
        .offset = lines->offset,
        .length = stored_offset(lines, lf) - lines->offset - cr_len * (lines->encoding == TEXT_BYTES ? 1 : 2),
        .text = slice_new(text.data, is_long ? 0 : text.len - cr_len),
        .is_long = is_long,
        .encoding = lines->encoding,
    };
    lines->number++;
    lines->start = lf + 1;
    begin_line(lines, stored_offset(lines, lines->start));  // the kept bytes stay until more are kept
    return OK;
}

result lines_leave(struct lines *lines, struct err *err) {
    lines_seek(lines, lines->block.len);
    return keep(lines, slice_new(lines->block.data + lines->start, lines->block.len - lines->start), err);
}
