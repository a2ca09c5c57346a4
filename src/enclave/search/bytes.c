#include "enclave/search/bytes.h"

#include "base/utf8.h"

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2,popcnt")))
#define STRIDE 64
// What it costs to look closer at a place that the filter let through.
#define CANDIDATE_NS 8

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt");
}

AVX2 static inline __m256i equal_at(const uint8_t *at, __m256i byte) {
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)at), byte);
}

AVX2 static inline uint64_t bits_of(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

// Compares the needle only where its first, middle and last bytes fit. Gives up near the end, and when that filter lets
// so much through that the time would be quadratic. Either way no match starts before `*at`.
AVX2 static bool filter(struct slice text, struct slice needle, size_t *at, uint64_t *cost_ns) {
    size_t middle = needle.len / 2;
    size_t last = needle.len - 1;
    __m256i first_byte = _mm256_set1_epi8((char)needle.data[0]);
    __m256i middle_byte = _mm256_set1_epi8((char)needle.data[middle]);
    __m256i last_byte = _mm256_set1_epi8((char)needle.data[last]);
    uint64_t wasted_ns = 0;
    size_t start = 0;
    for (; start + last + STRIDE <= text.len && wasted_ns <= start + needle.len + 256; start += STRIDE) {
        const uint8_t *low = text.data + start;
        const uint8_t *high = low + STRIDE / 2;
        uint64_t candidates = bits_of(
            equal_at(low, first_byte) & equal_at(low + middle, middle_byte) & equal_at(low + last, last_byte),
            equal_at(high, first_byte) & equal_at(high + middle, middle_byte) & equal_at(high + last, last_byte));
        for (; __builtin_expect(candidates != 0, 0); candidates &= candidates - 1) {
            *at = start + (size_t)__builtin_ctzll(candidates);
            if (needle.len <= 3 || memcmp(text.data + *at, needle.data, needle.len) == 0) {
                *cost_ns += wasted_ns + start / 16;
                return true;
            }
            wasted_ns += CANDIDATE_NS + needle.len / 32;
        }
    }
    *at = start;
    *cost_ns += wasted_ns + start / 16;
    return false;
}

size_t bytes_find(struct slice text, struct slice needle, uint64_t *cost_ns) {
    if (text.len < needle.len) {
        return NOT_FOUND;
    }
    size_t at = 0;
    if (has_avx2() && filter(text, needle, &at, cost_ns)) {
        return at;
    }
    const uint8_t *found = memmem(text.data + at, text.len - at, needle.data, needle.len);
    size_t end = found ? (size_t)(found - text.data) : text.len;
    *cost_ns += 2 * (end - at);
    return found ? end : NOT_FOUND;
}

AVX2 static size_t count_strides(const uint8_t *text, size_t len, uint8_t byte) {
    __m256i wanted = _mm256_set1_epi8((char)byte);
    size_t count = 0;
    for (size_t at = 0; at < len; at += STRIDE) {
        count += (size_t)__builtin_popcountll(
            bits_of(equal_at(text + at, wanted), equal_at(text + at + STRIDE / 2, wanted)));
    }
    return count;
}

size_t bytes_count(struct slice text, uint8_t byte) {
    size_t at = has_avx2() ? text.len / STRIDE * STRIDE : 0;
    size_t count = at ? count_strides(text.data, at, byte) : 0;
    for (; at < text.len; at++) {
        count += text.data[at] == byte;
    }
    return count;
}

static size_t skip_ascii(const uint8_t *text, size_t at, size_t len) {
    for (; at + sizeof(__m128i) <= len; at += sizeof(__m128i)) {
        unsigned high_bits = (unsigned)_mm_movemask_epi8(_mm_loadu_si128((const void *)(text + at)));
        if (high_bits) {
            return at + (size_t)__builtin_ctz(high_bits);
        }
    }
    while (at < len && text[at] < 0x80) {
        at++;
    }
    return at;
}

static bool is_cut_short(struct slice rest) {
    size_t whole = (size_t)__builtin_clz(~((unsigned)rest.data[0] << 24));
    for (size_t i = 1; i < rest.len && i < UTF8_MAX_BYTES; i++) {
        if ((rest.data[i] & 0xC0) != 0x80) {
            return false;
        }
    }
    return rest.len < whole && whole <= UTF8_MAX_BYTES;
}

size_t bytes_mark_invalid(uint8_t *text, size_t len) {
    size_t at = 0;
    while ((at = skip_ascii(text, at, len)) < len) {
        struct slice rest = slice_new(text + at, len - at);
        uint32_t scalar = 0;
        if (utf8_take(&rest, &scalar)) {
            at = len - rest.len;
        } else if (is_cut_short(rest)) {
            break;
        } else {
            text[at++] = 0xFF;
        }
    }
    return at;
}
