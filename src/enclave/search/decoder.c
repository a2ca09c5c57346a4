#include "enclave/search/decoder.h"

#include "base/utf8.h"

#include <string.h>

#define REPLACEMENT 0xFFFD

static size_t put_unit(struct text_decoder *decoder, uint16_t unit, uint8_t *out) {
    uint32_t high = decoder->high_surrogate;
    if (!high && unit < 0x80) {
        *out = (uint8_t)unit;
        return 1;
    }
    bool is_low = (unit & 0xFC00) == 0xDC00;
    decoder->high_surrogate = 0;
    if (high && is_low) {
        return utf8_encode(0x10000 + ((high & 0x3FF) << 10 | (unit & 0x3FF)), out);
    }
    size_t len = high ? utf8_encode(REPLACEMENT, out) : 0;
    if ((unit & 0xFC00) == 0xD800) {
        decoder->high_surrogate = unit;
        return len;
    }
    return len + utf8_encode(is_low ? REPLACEMENT : unit, out + len);
}

static uint16_t unit_of(const struct text_decoder *decoder, uint8_t first, uint8_t second) {
    return (uint16_t)(decoder->encoding == TEXT_UTF16_LE ? second << 8 | first : first << 8 | second);
}

size_t text_decode(struct text_decoder *decoder, struct slice stored, uint8_t *out) {
    if (!stored.len) {
        return 0;
    }
    if (decoder->encoding == TEXT_BYTES) {
        memcpy(out, stored.data, stored.len);
        return stored.len;
    }
    size_t len = 0;
    size_t at = 0;
    if (decoder->has_odd_byte) {
        len = put_unit(decoder, unit_of(decoder, decoder->odd_byte, stored.data[at++]), out);
    }
    for (; at + 1 < stored.len; at += 2) {
        len += put_unit(decoder, unit_of(decoder, stored.data[at], stored.data[at + 1]), out + len);
    }
    decoder->has_odd_byte = at < stored.len;
    decoder->odd_byte = stored.data[stored.len - 1];
    return len;
}

size_t text_decode_end(struct text_decoder *decoder, uint8_t *out) {
    bool is_cut_short = decoder->high_surrogate || decoder->has_odd_byte;
    *decoder = (struct text_decoder){.encoding = decoder->encoding};
    return is_cut_short ? utf8_encode(REPLACEMENT, out) : 0;
}
