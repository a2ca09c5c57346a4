// A borrowed view of bytes. Parsers read through it: every `take` shrinks the view, or fails and leaves it unchanged.
#pragma once

#include "base/defs.h"

#include <string.h>

struct slice {
    const uint8_t *data;
    size_t len;
};

#define SLICE(literal) ((struct slice){(const uint8_t *)("" literal), sizeof(literal) - 1})
// The bytes of an array or a struct.
#define SLICE_OF(object) slice_new(&(object), sizeof(object))

static inline struct slice slice_new(const void *data, size_t len) {
    return (struct slice){data, len};
}

static inline struct slice slice_from_text(const char *text) {
    return slice_new(text, strlen(text));
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool slice_is(struct slice slice, const char *text) {
    return slice_equal(slice, slice_from_text(text));
}

// These two fold ASCII letters only.
bool slice_equal_nocase(struct slice a, struct slice b);
bool slice_is_nocase(struct slice slice, const char *text);
// Orders by bytes, a prefix first.
int slice_compare(struct slice a, struct slice b);
bool slice_contains(struct slice slice, uint8_t byte);
// Without spaces, tabs, CR and LF at either end.
struct slice slice_trim(struct slice slice);

// Takes `len` bytes, or all that is left.
static inline struct slice slice_take_up_to(struct slice *in, size_t len) {
    struct slice taken = {in->data, min_u64(len, in->len)};
    if (taken.len) {
        in->data += taken.len;
        in->len -= taken.len;
    }
    return taken;
}

static inline MUST_USE bool slice_take(struct slice *in, size_t len, struct slice *out) {
    if (len > in->len) {
        return false;
    }
    *out = slice_take_up_to(in, len);
    return true;
}

static inline MUST_USE bool slice_take_copy(struct slice *in, void *out, size_t len) {
    struct slice taken;
    if (!slice_take(in, len, &taken)) {
        return false;
    }
    if (len) {
        memcpy(out, taken.data, len);
    }
    return true;
}

static inline MUST_USE bool slice_take_u8(struct slice *in, uint8_t *out) {
    return slice_take_copy(in, out, sizeof *out);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are copied as they lie");

// Integers are little-endian. A prefixed slice has a u32 length.
static inline MUST_USE bool slice_take_u32(struct slice *in, uint32_t *out) {
    return slice_take_copy(in, out, sizeof *out);
}

static inline MUST_USE bool slice_take_u64(struct slice *in, uint64_t *out) {
    return slice_take_copy(in, out, sizeof *out);
}

MUST_USE bool slice_take_prefixed(struct slice *in, struct slice *out);
// Removes `text` if the slice starts, or ends, with it.
static inline bool slice_skip_prefix(struct slice *in, const char *text) {
    struct slice rest = *in;
    if (!slice_is(slice_take_up_to(&rest, strlen(text)), text)) {
        return false;
    }
    *in = rest;
    return true;
}

bool slice_skip_suffix(struct slice *in, const char *text);
// Takes what precedes the first `separator` and drops the separator. Takes everything if there is none.
struct slice slice_take_field(struct slice *in, uint8_t separator);
// Splits around the first, or last, `separator`. False if there is none.
MUST_USE bool slice_split(struct slice in, uint8_t separator, struct slice *before, struct slice *after);
MUST_USE bool slice_split_last(struct slice in, uint8_t separator, struct slice *before, struct slice *after);

// Decimal digits alone, without overflow.
MUST_USE bool slice_to_u64(struct slice text, uint64_t *out);
// Exactly 2 * len hex digits of either case.
MUST_USE bool slice_to_bytes_from_hex(struct slice text, uint8_t *out, size_t len);
// Copies into a C string. False if it does not fit or holds a NUL.
MUST_USE bool slice_to_text(struct slice slice, char *out, size_t size);

// Someone else's text made safe for a message: printable ASCII only, and cut with "..." when long.
struct printable {
    char text[128];
};
struct printable slice_printable(struct slice slice);
#define PRINTABLE(slice) (slice_printable(slice).text)
