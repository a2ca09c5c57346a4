#include "wire/base64.h"

#include <string.h>

#define DIGIT_BITS 6
#define GROUP_DIGITS 4
#define COMMON_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char *const alphabets[] = {[BASE64_STANDARD] = COMMON_DIGITS "+/", [BASE64_URL] = COMMON_DIGITS "-_"};

void base64_encode(enum base64_form form, struct slice bytes, struct buf *out) {
    while (bytes.len) {
        uint8_t group[3] = {0};
        struct slice taken = slice_take_up_to(&bytes, sizeof group);
        memcpy(group, taken.data, taken.len);
        uint32_t bits = (uint32_t)group[0] << 16 | (uint32_t)group[1] << 8 | group[2];
        char digits[] = "====";
        for (size_t i = 0; i <= taken.len; i++) {
            digits[i] = alphabets[form][bits >> DIGIT_BITS * (GROUP_DIGITS - 1 - i) & 63];
        }
        buf_put(out, slice_new(digits, form == BASE64_URL ? taken.len + 1 : GROUP_DIGITS));
    }
}

bool base64_decode(enum base64_form form, struct slice text, struct buf *out) {
    if (form == BASE64_STANDARD) {
        if (text.len % GROUP_DIGITS) {
            return false;
        }
        slice_skip_suffix(&text, "=");
        slice_skip_suffix(&text, "=");
    }
    size_t len = text.len * DIGIT_BITS / 8;
    uint8_t *room = len ? buf_extend(out, len) : NULL;
    uint8_t values[UINT8_MAX + 1] = {0};  // a digit's value plus one
    for (uint8_t i = 0; alphabets[form][i]; i++) {
        values[(uint8_t)alphabets[form][i]] = i + 1;
    }
    unsigned bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0, written = 0; i < text.len; i++) {
        unsigned value = values[text.data[i]];
        if (!value) {
            return false;
        }
        bits = bits << DIGIT_BITS | (value - 1);
        bit_count += DIGIT_BITS;
        if (bit_count >= 8) {
            bit_count -= 8;
            if (room) {
                room[written++] = (uint8_t)(bits >> bit_count);
            }
            bits &= (1U << bit_count) - 1;
        }
    }
    return bit_count < DIGIT_BITS && !bits;
}
