#include "base/utf8.h"

#include <string.h>

static bool is_continuation(uint8_t byte) {
    return (byte & 0xC0) == 0x80;
}

static size_t encoded_len(uint32_t scalar) {
    return (size_t)1 + (scalar >= 0x80) + (scalar >= 0x800) + (scalar >= 0x10000);
}

bool utf8_take(struct slice *in, uint32_t *scalar) {
    if (!in->len || is_continuation(in->data[0]) || in->data[0] >= 0xF8) {
        return false;
    }
    uint8_t lead = in->data[0];
    size_t len = (size_t)1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t value = len == 1 ? lead : lead & (0x7FU >> len);
    for (size_t i = 1; i < len; i++) {
        if (i >= in->len || !is_continuation(in->data[i])) {
            return false;
        }
        value = value << 6 | (in->data[i] & 0x3FU);
    }
    if (encoded_len(value) != len || !unicode_is_scalar(value)) {
        return false;
    }
    slice_take_up_to(in, len);
    *scalar = value;
    return true;
}

size_t utf8_encode(uint32_t scalar, uint8_t out[UTF8_MAX_BYTES]) {
    static const uint8_t leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t len = encoded_len(scalar);
    for (size_t i = len - 1; i > 0; i--) {
        out[i] = (uint8_t)(0x80 | (scalar & 0x3F));
        scalar >>= 6;
    }
    out[0] = (uint8_t)(leads[len] | scalar);
    return len;
}

static void skip_ascii_words(struct slice *text) {
    size_t done = 0;
    for (uint64_t word = 0; text->len - done >= sizeof word; done += sizeof word) {
        memcpy(&word, text->data + done, sizeof word);
        if (word & 0x8080808080808080U) {
            break;
        }
    }
    slice_take_up_to(text, done);
}

bool utf8_is_valid(struct slice text) {
    uint32_t scalar = 0;
    do {
        skip_ascii_words(&text);
    } while (utf8_take(&text, &scalar));
    return text.len == 0;
}

struct slice utf8_take_step(struct slice *in, size_t len) {
    ASSERT(len >= UTF8_MAX_BYTES);
    for (size_t back = 0; back < UTF8_MAX_BYTES && len < in->len; back++) {
        if (!is_continuation(in->data[len - back])) {
            return slice_take_up_to(in, len - back);
        }
    }
    return slice_take_up_to(in, len);
}
