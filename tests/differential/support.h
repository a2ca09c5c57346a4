// What the generated guests share: a hash of what they see, and a source of the values that they make.
// The includer defines `text_t`, the bindings' string, which is UTF-8 or UTF-16.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define IS_UTF16 (sizeof *(text_t){0}.ptr == 2)

static uint64_t hash;
static uint64_t state;

static inline uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

static __attribute__((noinline)) void see(uint64_t bits) {
    hash = scramble(hash + bits + 1);
}

static inline void see_bytes(const void *bytes, size_t len) {
    see(len);
    for (size_t i = 0; i < len; i++) {
        see(((const uint8_t *)bytes)[i]);
    }
}

static __attribute__((noinline)) uint64_t draw(void) {
    return scramble(++state);
}

// As often one of the last six as any other, since those are the cases with payloads.
static inline uint32_t draw_case(uint32_t count) {
    return count - 1 - draw() % (count > 6 && draw() % 2 ? 6 : count);
}

static inline uint32_t draw_character(void) {
    static const uint32_t bounds[] = {0x20, 0x80, 0x100, 0x800, 0x10000, 0x110000};
    uint32_t bound = bounds[draw() % 6];
    uint32_t code = draw() % 4 ? draw() % bound : bound - 1;
    return code >= 0xD800 && code < 0xE000 ? '?' : code;
}

static inline void append_character(text_t *text, uint32_t code) {
    if (code < (IS_UTF16 ? 0x10000 : 0x80)) {
        text->ptr[text->len++] = code;
    } else if (IS_UTF16) {
        text->ptr[text->len++] = 0xD800 + ((code - 0x10000) >> 10);
        text->ptr[text->len++] = 0xDC00 + (code & 0x3FF);
    } else {
        int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text->ptr[text->len++] = (0xFF80 >> more & 0xFF) | code >> 6 * more;
        while (more--) {
            text->ptr[text->len++] = 0x80 | (code >> 6 * more & 0x3F);
        }
    }
}

static inline void draw_text(text_t *text) {
    size_t count = draw() % 8;
    *text = (text_t){malloc(4 * count + 1), 0};
    while (count--) {
        append_character(text, draw_character());
    }
}
