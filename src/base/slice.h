// A borrowed view of bytes. Parsers read through it: every `take` shrinks the view, or fails and leaves it unchanged.
#pragma once

#include "base/defs.h"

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

struct slice slice_from_text(const char *text);

bool slice_equal(struct slice a, struct slice b);
bool slice_is(struct slice slice, const char *text);
// These two fold ASCII letters only.
bool slice_equal_nocase(struct slice a, struct slice b);
bool slice_is_nocase(struct slice slice, const char *text);
// Orders by bytes, a prefix first.
int slice_compare(struct slice a, struct slice b);
bool slice_contains(struct slice slice, uint8_t byte);
// Without spaces, tabs, CR and LF at either end.
struct slice slice_trim(struct slice slice);

MUST_USE bool slice_take(struct slice *in, size_t len, struct slice *out);
// Takes `len` bytes, or all that is left.
struct slice slice_take_up_to(struct slice *in, size_t len);
MUST_USE bool slice_take_copy(struct slice *in, void *out, size_t len);
MUST_USE bool slice_take_u8(struct slice *in, uint8_t *out);
// Integers are little-endian. A prefixed slice has a u32 length.
MUST_USE bool slice_take_u32(struct slice *in, uint32_t *out);
MUST_USE bool slice_take_u64(struct slice *in, uint64_t *out);
MUST_USE bool slice_take_prefixed(struct slice *in, struct slice *out);
// Removes `text` if the slice starts, or ends, with it.
bool slice_skip_prefix(struct slice *in, const char *text);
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
