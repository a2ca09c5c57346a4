#include "churner.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEY_BYTES 10
#define VALUE_BYTES 100
#define BATCH_KEYS 256

typedef wasi_keyvalue_store_borrow_bucket_t bucket_t;

static wasi_keyvalue_store_error_t error;

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static bucket_t open_bucket(void) {
    wasi_keyvalue_store_own_bucket_t bucket;
    require(wasi_keyvalue_store_open(&(churner_string_t){0}, &bucket, &error));
    return wasi_keyvalue_store_borrow_bucket(bucket);
}

// A value starts with its key.
static churner_tuple2_string_list_u8_t pair_of(uint32_t number, uint8_t value[VALUE_BYTES]) {
    for (int i = KEY_BYTES - 1; i >= 0; i--, number /= 10) {
        value[i] = (uint8_t)('0' + number % 10);
    }
    return (churner_tuple2_string_list_u8_t){{value, KEY_BYTES}, {value, VALUE_BYTES}};
}

void exports_churner_fill(uint32_t first, uint32_t count) {
    static uint8_t values[BATCH_KEYS][VALUE_BYTES];
    static churner_tuple2_string_list_u8_t pairs[BATCH_KEYS];
    bucket_t bucket = open_bucket();
    while (count) {
        churner_list_tuple2_string_list_u8_t batch = {pairs, 0};
        for (; count && batch.len < BATCH_KEYS; count--, batch.len++) {
            pairs[batch.len] = pair_of(first++, values[batch.len]);
        }
        require(wasi_keyvalue_batch_set_many(bucket, &batch, &error));
    }
}

static uint64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static uint32_t repeat(void (*step)(bucket_t, churner_tuple2_string_list_u8_t), uint32_t keys, uint32_t millis) {
    bucket_t bucket = open_bucket();
    uint8_t value[VALUE_BYTES] = {0};
    uint32_t count = 0;
    for (uint64_t end = now_ms() + millis; now_ms() < end; count++) {
        arc4random_buf(value + KEY_BYTES, sizeof(uint64_t));
        step(bucket, pair_of(arc4random_uniform(keys), value));
    }
    return count;
}

static void write_one(bucket_t bucket, churner_tuple2_string_list_u8_t pair) {
    require(wasi_keyvalue_store_method_bucket_set(bucket, &pair.f0, &pair.f1, &error));
}

static void read_one(bucket_t bucket, churner_tuple2_string_list_u8_t pair) {
    churner_option_list_u8_t found;
    require(wasi_keyvalue_store_method_bucket_get(bucket, &pair.f0, &found, &error) && found.is_some);
    require(found.val.len == VALUE_BYTES && memcmp(found.val.ptr, pair.f0.ptr, KEY_BYTES) == 0);
    churner_list_u8_free(&found.val);
}

uint32_t exports_churner_write(uint32_t keys, uint32_t millis) {
    return repeat(write_one, keys, millis);
}

uint32_t exports_churner_read(uint32_t keys, uint32_t millis) {
    return repeat(read_one, keys, millis);
}
