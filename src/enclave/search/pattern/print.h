// Writes expressions in Vectorscan's syntax, for its byte mode.
//
// They are for a text in which every line has an LF before it and after it. They use no assertion: a neighbour is
// matched as text. So a match is reported with its last byte, and that lies in its line or is the line's LF.
#pragma once

#include "base/buf.h"
#include "enclave/search/pattern/boundaries.h"

struct printer {
    struct buf text;  // each expression ends in a NUL
    size_t count;
    // Whether the text must pass through bytes_mark_invalid, and whether that would hide a byte that is looked for.
    bool wants_marks;
    bool has_invalid_bytes;
    // Of scanning, when the text is unfavourable.
    uint64_t cost_ns_per_kib;
};

void printer_add(struct printer *printer, const struct guarded *pattern);
