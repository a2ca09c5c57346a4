#include "local/text.h"

#include "base/utf8.h"

#define REPLACEMENT_CHARACTER 0xFFFD

static bool take_utf16_unit(struct slice *in, bool is_big_endian, uint32_t *unit) {
    uint8_t pair[2];
    if (!slice_take_copy(in, pair, sizeof pair)) {
        return false;
    }
    *unit = is_big_endian ? (uint32_t)pair[0] << 8 | pair[1] : (uint32_t)pair[1] << 8 | pair[0];
    return true;
}

static bool take_utf16(struct slice *in, bool is_big_endian, uint32_t *scalar) {
    if (!take_utf16_unit(in, is_big_endian, scalar)) {
        return false;
    }
    if (unicode_is_scalar(*scalar)) {
        return true;
    }
    uint32_t low = 0;
    if (*scalar > 0xDBFF || !take_utf16_unit(in, is_big_endian, &low) || low < 0xDC00 || low > 0xDFFF) {
        return false;
    }
    *scalar = 0x10000 + ((*scalar - 0xD800) << 10) + (low - 0xDC00);
    return true;
}

result text_decode(struct buf *text, struct err *err) {
    struct slice in = buf_slice(text);
    bool is_big_endian = slice_skip_prefix(&in, "\xFE\xFF");
    if (!is_big_endian && !slice_skip_prefix(&in, "\xFF\xFE")) {
        slice_skip_prefix(&in, "\xEF\xBB\xBF");
        buf_drop(text, text->len - in.len);
        return OK;
    }
    DEFER(buf_free) struct buf original = buf_move(text);
    while (in.len) {
        uint32_t scalar = 0;
        uint8_t bytes[UTF8_MAX_BYTES];
        REQUIRE(take_utf16(&in, is_big_endian, &scalar), err, ERR_MALFORMED,
                "the text starts as UTF-16 but is not; save it as UTF-8");
        buf_put(text, slice_new(bytes, utf8_encode(scalar, bytes)));
    }
    return buf_finish(text, "the text", err);
}

static bool steers_terminal(uint32_t scalar) {
    bool is_control = scalar < 0x20 || (scalar >= 0x7F && scalar <= 0x9F);
    // Unicode's Bidi_Control, and the separators of lines and paragraphs.
    bool reorders = scalar == 0x061C || scalar == 0x200E || scalar == 0x200F ||
                    (scalar >= 0x2028 && scalar <= 0x202E) || (scalar >= 0x2066 && scalar <= 0x2069);
    return is_control || reorders;
}

void text_put_safe(struct buf *out, struct slice text) {
    while (text.len) {
        struct slice rest = text;
        uint32_t scalar = 0;
        if (!utf8_take(&rest, &scalar)) {
            slice_take_up_to(&text, 1);
            buf_printf(out, "\\u%04x", REPLACEMENT_CHARACTER);
        } else if (steers_terminal(scalar)) {
            text = rest;
            buf_printf(out, "\\u%04x", scalar);
        } else {
            buf_put(out, slice_take_up_to(&text, text.len - rest.len));
        }
    }
}
