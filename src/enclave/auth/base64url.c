#include "enclave/auth/base64url.h"

#include "enclave/task/task.h"

#define DIGIT_BITS 6
#define DIGIT_COST_NS 5

static int digit_value(uint8_t digit) {
    if (digit >= 'A' && digit <= 'Z') {
        return digit - 'A';
    }
    if (digit >= 'a' && digit <= 'z') {
        return digit - 'a' + 26;
    }
    if (digit >= '0' && digit <= '9') {
        return digit - '0' + 52;
    }
    if (digit == '-') {
        return 62;
    }
    return digit == '_' ? 63 : -1;
}

bool base64url_decode(struct slice text, struct buf *out) {
    task_spend(text.len * DIGIT_COST_NS);
    unsigned bits = 0;
    unsigned bit_count = 0;
    for (uint8_t digit = 0; slice_take_u8(&text, &digit);) {
        int value = digit_value(digit);
        if (value < 0) {
            return false;
        }
        bits = bits << DIGIT_BITS | (unsigned)value;
        bit_count += DIGIT_BITS;
        if (bit_count >= 8) {
            bit_count -= 8;
            buf_put_u8(out, (uint8_t)(bits >> bit_count));
            bits &= (1U << bit_count) - 1;
        }
    }
    return bit_count < DIGIT_BITS && !bits;
}
