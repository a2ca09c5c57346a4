// Turns stored text into UTF-8, in pieces that may be cut anywhere.
#pragma once

#include "base/slice.h"

enum text_encoding {
    TEXT_BYTES,  // UTF-8, or anything else without a UTF-16 BOM. It passes through unchanged, valid or not.
    TEXT_UTF16_LE,
    TEXT_UTF16_BE,
};

// Start one as (struct text_decoder){.encoding = ...}, after the BOM or at the start of a line.
struct text_decoder {
    enum text_encoding encoding;
    uint16_t high_surrogate;  // 0 if none is waiting
    uint8_t odd_byte;
    bool has_odd_byte;
};

// The most that `len` stored bytes can become.
#define TEXT_DECODED_MAX_BYTES(len) ((len) / 2 * 3 + 8)

// Writes to `out`, which has room for TEXT_DECODED_MAX_BYTES(stored.len), and returns how much. Whatever is not UTF-16
// becomes U+FFFD. It takes no steps, so keep pieces within TASK_STEP_BYTES.
size_t text_decode(struct text_decoder *decoder, struct slice stored, uint8_t *out);
// Writes what is left of a character that the end cut short: TEXT_DECODED_MAX_BYTES(0) at most.
size_t text_decode_end(struct text_decoder *decoder, uint8_t *out);
