#include "cruncher.h"
#include "json.h"
#include "sha256.h"

#include <stdlib.h>

void exports_cruncher_hash(cruncher_string_t *text, uint32_t repeats, cruncher_list_u8_t *ret) {
    struct sha256 hash = sha256_begin();
    for (uint32_t i = 0; i < repeats; i++) {
        sha256_add(&hash, text->ptr, text->len);
    }
    *ret = (cruncher_list_u8_t){malloc(SHA256_BYTES), SHA256_BYTES};
    sha256_finish(&hash, ret->ptr);
}

void exports_cruncher_rewrite(cruncher_string_t *text, uint32_t repeats, cruncher_string_t *ret) {
    *ret = *text;
    for (uint32_t i = 0; i < repeats; i++) {
        struct json tree = json_parse((const char *)ret->ptr, ret->len);
        cruncher_string_free(ret);
        struct text written = {0};
        json_write(&tree, &written);
        json_free(&tree);
        *ret = (cruncher_string_t){(uint8_t *)written.bytes, written.len};
    }
}

static int compare(const void *left, const void *right) {
    uint32_t first = *(const uint32_t *)left;
    uint32_t second = *(const uint32_t *)right;
    return (first > second) - (first < second);
}

uint32_t exports_cruncher_sort(uint32_t count) {
    uint32_t *numbers = calloc(count, sizeof *numbers);
    if (!numbers) {
        abort();
    }
    uint64_t state = 1;
    for (uint32_t i = 0; i < count; i++) {
        state = state * 48271 % INT32_MAX;
        numbers[i] = (uint32_t)state;
    }
    qsort(numbers, count, sizeof *numbers, compare);
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        sum += numbers[i] * i;
    }
    free(numbers);
    return sum;
}
