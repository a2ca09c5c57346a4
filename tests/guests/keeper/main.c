// Each call has an instance of its own, so nothing here is freed but large values.
#include "keeper.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef wasi_keyvalue_store_borrow_bucket_t bucket_t;
typedef wasi_keyvalue_store_error_t error_t;

static void *allocate(size_t count, size_t size) {
    void *block = calloc(count + 1, size);
    if (!block) {
        abort();
    }
    return block;
}

static bool open_bucket(keeper_string_t *name, bucket_t *bucket, error_t *err) {
    wasi_keyvalue_store_own_bucket_t own = {0};
    bool is_open = wasi_keyvalue_store_open(name, &own, err);
    *bucket = wasi_keyvalue_store_borrow_bucket(own);
    return is_open;
}

static keeper_list_u8_t value_of(const keeper_item_t *item) {
    keeper_list_u8_t value = {allocate(item->size, 1), item->size};
    for (size_t i = 0; i < value.len; i++) {
        value.ptr[i] = item->seed.ptr[i % item->seed.len];
    }
    return value;
}

static keeper_found_t describe(const keeper_string_t *key, keeper_list_u8_t *value) {
    static uint32_t table[256];
    for (uint32_t byte = 0; !table[255]; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
        }
        table[byte] = crc;
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < value->len; i++) {
        crc = (crc >> 8) ^ table[(crc ^ value->ptr[i]) & 255];
    }
    keeper_found_t found = {*key, value->len, ~crc};
    keeper_list_u8_free(value);
    return found;
}

bool exports_keeper_set(keeper_string_t *name, keeper_item_t *item, keeper_error_t *err) {
    bucket_t bucket;
    keeper_list_u8_t value = value_of(item);
    return open_bucket(name, &bucket, err) && wasi_keyvalue_store_method_bucket_set(bucket, &item->key, &value, err);
}

bool exports_keeper_set_many(keeper_string_t *name, keeper_list_item_t *items, keeper_error_t *err) {
    bucket_t bucket;
    keeper_list_tuple2_string_list_u8_t pairs = {allocate(items->len, sizeof *pairs.ptr), items->len};
    for (size_t i = 0; i < items->len; i++) {
        pairs.ptr[i] = (keeper_tuple2_string_list_u8_t){items->ptr[i].key, value_of(&items->ptr[i])};
    }
    return open_bucket(name, &bucket, err) && wasi_keyvalue_batch_set_many(bucket, &pairs, err);
}

bool exports_keeper_get(keeper_string_t *name, keeper_string_t *key, keeper_option_found_t *ret, keeper_error_t *err) {
    bucket_t bucket;
    keeper_option_list_u8_t value;
    if (!open_bucket(name, &bucket, err) || !wasi_keyvalue_store_method_bucket_get(bucket, key, &value, err)) {
        return false;
    }
    ret->is_some = value.is_some;
    if (value.is_some) {
        ret->val = describe(key, &value.val);
    }
    return true;
}

bool exports_keeper_get_many(keeper_string_t *name, keeper_list_string_t *keys, keeper_list_option_found_t *ret,
                             keeper_error_t *err) {
    bucket_t bucket;
    keeper_list_option_tuple2_string_list_u8_t pairs;
    if (!open_bucket(name, &bucket, err) || !wasi_keyvalue_batch_get_many(bucket, keys, &pairs, err)) {
        return false;
    }
    *ret = (keeper_list_option_found_t){allocate(pairs.len, sizeof *ret->ptr), pairs.len};
    for (size_t i = 0; i < pairs.len; i++) {
        if (pairs.ptr[i].is_some) {
            ret->ptr[i] = (keeper_option_found_t){true, describe(&pairs.ptr[i].val.f0, &pairs.ptr[i].val.f1)};
        }
    }
    return true;
}

bool exports_keeper_exists(keeper_string_t *name, keeper_string_t *key, bool *ret, keeper_error_t *err) {
    bucket_t bucket;
    return open_bucket(name, &bucket, err) && wasi_keyvalue_store_method_bucket_exists(bucket, key, ret, err);
}

bool exports_keeper_delete(keeper_string_t *name, keeper_string_t *key, keeper_error_t *err) {
    bucket_t bucket;
    return open_bucket(name, &bucket, err) && wasi_keyvalue_store_method_bucket_delete(bucket, key, err);
}

bool exports_keeper_delete_many(keeper_string_t *name, keeper_list_string_t *keys, keeper_error_t *err) {
    bucket_t bucket;
    return open_bucket(name, &bucket, err) && wasi_keyvalue_batch_delete_many(bucket, keys, err);
}

bool exports_keeper_increment(keeper_string_t *name, keeper_string_t *key, uint64_t delta, uint64_t *ret,
                              keeper_error_t *err) {
    bucket_t bucket;
    return open_bucket(name, &bucket, err) && wasi_keyvalue_atomics_increment(bucket, key, delta, ret, err);
}

bool exports_keeper_list_keys(keeper_string_t *name, uint64_t *cursor, keeper_key_response_t *ret,
                              keeper_error_t *err) {
    bucket_t bucket;
    return open_bucket(name, &bucket, err) && wasi_keyvalue_store_method_bucket_list_keys(bucket, cursor, ret, err);
}

bool exports_keeper_drain(keeper_string_t *name, uint32_t *ret, keeper_error_t *err) {
    bucket_t bucket;
    keeper_key_response_t page = {0};
    *ret = 0;
    if (!open_bucket(name, &bucket, err)) {
        return false;
    }
    do {
        uint64_t *cursor = page.cursor.is_some ? &page.cursor.val : NULL;
        if (!wasi_keyvalue_store_method_bucket_list_keys(bucket, cursor, &page, err) ||
            !wasi_keyvalue_batch_delete_many(bucket, &page.keys, err)) {
            return false;
        }
        *ret += page.keys.len;
        keeper_list_string_free(&page.keys);
    } while (page.cursor.is_some);
    return true;
}

bool exports_keeper_set_slowly(keeper_string_t *name, keeper_list_item_t *items, uint32_t millis, keeper_error_t *err) {
    for (size_t i = 0; i < items->len; i++) {
        if (!exports_keeper_set(name, &items->ptr[i], err)) {
            return false;
        }
        nanosleep(&(struct timespec){millis / 1000, (long)(millis % 1000) * 1000000}, NULL);
    }
    return true;
}

void exports_keeper_hoard_buckets(keeper_error_t *ret) {
    for (bucket_t bucket; open_bucket(&(keeper_string_t){0}, &bucket, ret);) {
    }
}
