#include "base/slice.h"

#include <string.h>

static uint8_t lower(uint8_t byte) {
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

bool slice_equal_nocase(struct slice a, struct slice b) {
    if (a.len != b.len) {
        return false;
    }
    for (size_t i = 0; i < a.len; i++) {
        if (lower(a.data[i]) != lower(b.data[i])) {
            return false;
        }
    }
    return true;
}

bool slice_is_nocase(struct slice slice, const char *text) {
    return slice_equal_nocase(slice, slice_from_text(text));
}

int slice_compare(struct slice a, struct slice b) {
    size_t common = min_u64(a.len, b.len);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

bool slice_contains(struct slice slice, uint8_t byte) {
    return slice.len && memchr(slice.data, byte, slice.len);
}

static bool is_space(uint8_t byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct slice slice_trim(struct slice slice) {
    while (slice.len && is_space(slice.data[0])) {
        slice_take_up_to(&slice, 1);
    }
    while (slice.len && is_space(slice.data[slice.len - 1])) {
        slice.len--;
    }
    return slice;
}

bool slice_take_prefixed(struct slice *in, struct slice *out) {
    struct slice rest = *in;
    uint32_t len = 0;
    if (!slice_take_u32(&rest, &len) || !slice_take(&rest, len, out)) {
        return false;
    }
    *in = rest;
    return true;
}

bool slice_skip_suffix(struct slice *in, const char *text) {
    size_t len = strlen(text);
    if (len > in->len || !slice_is(slice_new(in->data + in->len - len, len), text)) {
        return false;
    }
    in->len -= len;
    return true;
}

static bool split_at(struct slice in, const uint8_t *found, struct slice *before, struct slice *after) {
    if (!found) {
        return false;
    }
    size_t index = (size_t)(found - in.data);
    *before = slice_new(in.data, index);
    *after = slice_new(found + 1, in.len - index - 1);
    return true;
}

bool slice_split(struct slice in, uint8_t separator, struct slice *before, struct slice *after) {
    return in.len && split_at(in, memchr(in.data, separator, in.len), before, after);
}

bool slice_split_last(struct slice in, uint8_t separator, struct slice *before, struct slice *after) {
    return in.len && split_at(in, memrchr(in.data, separator, in.len), before, after);
}

struct slice slice_take_field(struct slice *in, uint8_t separator) {
    struct slice field;
    return slice_split(*in, separator, &field, in) ? field : slice_take_up_to(in, in->len);
}

bool slice_to_u64(struct slice text, uint64_t *out) {
    uint64_t value = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit, &value)) {
            return false;
        }
    }
    *out = value;
    return text.len > 0;
}

static int hex_digit(uint8_t byte) {
    if (byte >= '0' && byte <= '9') {
        return byte - '0';
    }
    return lower(byte) >= 'a' && lower(byte) <= 'f' ? lower(byte) - 'a' + 10 : -1;
}

bool slice_to_bytes_from_hex(struct slice text, uint8_t *out, size_t len) {
    if (text.len != 2 * len) {
        return false;
    }
    for (size_t i = 0; i < len; i++) {
        int high = hex_digit(text.data[2 * i]);
        int low = hex_digit(text.data[2 * i + 1]);
        if (high < 0 || low < 0) {
            return false;
        }
        out[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

bool slice_to_text(struct slice slice, char *out, size_t size) {
    if (slice.len >= size || slice_contains(slice, 0)) {
        return false;
    }
    out[slice.len] = '\0';
    return slice_take_copy(&slice, out, slice.len);
}

struct printable slice_printable(struct slice slice) {
    struct printable out = {{0}};
    size_t len = min_u64(slice.len, sizeof out.text - sizeof "...");
    for (size_t i = 0; i < len; i++) {
        out.text[i] = (char)(slice.data[i] >= ' ' && slice.data[i] <= '~' ? slice.data[i] : '?');
    }
    if (len < slice.len) {
        memcpy(out.text + len, "...", sizeof "...");
    }
    return out;
}
