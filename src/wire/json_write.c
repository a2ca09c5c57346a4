#include "wire/json_write.h"

#include "base/utf8.h"

void json_separate(struct buf *out) {
    if (out->len && !slice_contains(SLICE("{[:,\n"), out->data[out->len - 1])) {
        buf_put_u8(out, ',');
    }
}

void json_open(struct buf *out, char bracket) {
    json_separate(out);
    buf_put_u8(out, (uint8_t)bracket);
}

void json_close(struct buf *out, char bracket) {
    buf_put_u8(out, (uint8_t)bracket);
}

void json_key(struct buf *out, const char *key) {
    json_string(out, slice_from_text(key));
    buf_put_u8(out, ':');
}

static struct slice take_plain_ascii(struct slice *text) {
    size_t len = 0;
    while (len < text->len && text->data[len] >= ' ' && text->data[len] < 0x7F && text->data[len] != '"' &&
           text->data[len] != '\\') {
        len++;
    }
    return slice_take_up_to(text, len);
}

static void put_scalar(struct buf *out, uint32_t scalar) {
    static const char *const short_forms[] = {
        ['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r", ['"'] = "\\\"", ['\\'] = "\\\\"};
    uint8_t bytes[UTF8_MAX_BYTES] = {(uint8_t)scalar};
    if (scalar < COUNT_OF(short_forms) && short_forms[scalar]) {
        buf_put_text(out, short_forms[scalar]);
    } else if (scalar < 0xA0) {
        // JSON allows DEL and the C1 controls as they are, but a terminal would act on them.
        buf_put_text(out, "\\u00");
        buf_put_hex(out, slice_new(bytes, 1));
    } else {
        buf_put(out, slice_new(bytes, utf8_encode(scalar, bytes)));
    }
}

void json_escape(struct buf *out, struct slice text) {
    for (buf_put(out, take_plain_ascii(&text)); text.len; buf_put(out, take_plain_ascii(&text))) {
        uint32_t scalar = 0;
        if (!utf8_take(&text, &scalar)) {
            slice_take_up_to(&text, 1);
            scalar = 0xFFFD;
        }
        put_scalar(out, scalar);
    }
}

void json_string(struct buf *out, struct slice text) {
    json_open(out, '"');
    json_escape(out, text);
    json_close(out, '"');
}

void json_hex(struct buf *out, struct slice bytes) {
    json_open(out, '"');
    buf_put_hex(out, bytes);
    json_close(out, '"');
}

void json_u64(struct buf *out, uint64_t value) {
    json_separate(out);
    buf_put_decimal(out, value);
}

void json_boolean(struct buf *out, bool value) {
    json_separate(out);
    buf_put_text(out, value ? "true" : "false");
}

void json_null(struct buf *out) {
    json_separate(out);
    buf_put_text(out, "null");
}

void json_member_text(struct buf *out, const char *key, const char *text) {
    json_key(out, key);
    json_string(out, slice_from_text(text));
}

void json_member_u64(struct buf *out, const char *key, uint64_t value) {
    json_key(out, key);
    json_u64(out, value);
}

void json_member_bool(struct buf *out, const char *key, bool value) {
    json_key(out, key);
    json_boolean(out, value);
}
