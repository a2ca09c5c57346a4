// Follows the lines of a text that comes in blocks: where the current one starts, its number, and its text so far.
#pragma once

#include "base/buf.h"
#include "enclave/search/scanner.h"

struct lines {
    bool are_numbered;
    enum text_encoding encoding;
    uint64_t number;
    uint64_t offset;
    // What earlier blocks held of the current line.
    struct buf kept;
    bool is_long;
    bool ends_in_cr;

    struct slice block;
    size_t start;  // of the current line's part in the block
    // A place in the block, and its offset in the stored bytes.
    size_t mark;
    uint64_t mark_offset;
};

void lines_init(struct lines *lines, bool are_numbered);
void lines_free(struct lines *lines);
void lines_restart(struct lines *lines, enum text_encoding encoding, uint64_t offset);

// `block` is decoded text, whose first character is stored at `offset`.
void lines_enter(struct lines *lines, struct slice block, uint64_t offset);
// Moves on to the line that holds the byte at `at`, which may be its LF or the end of the block.
void lines_seek(struct lines *lines, size_t at);
// Describes the current line, whose LF is at `lf`, and moves on to the next.
RESULT lines_take(struct lines *lines, size_t lf, struct search_line *out, struct err *err);
// Before the block's memory goes.
RESULT lines_leave(struct lines *lines, struct err *err);
