// Counts visits. Each call gets a new instance, so whatever must last goes into a bucket.
#include "counter.h"

static bool explain(const wasi_keyvalue_store_error_t *error, counter_string_t *err) {
    if (error->tag == WASI_KEYVALUE_STORE_ERROR_OTHER) {
        *err = error->val.other;
    } else {
        counter_string_dup(err, "the bucket cannot be opened");
    }
    return false;
}

bool exports_counter_visit(counter_string_t *page, uint64_t *ret, counter_string_t *err) {
    counter_string_t name;
    counter_string_set(&name, "visits");
    wasi_keyvalue_store_own_bucket_t bucket;
    wasi_keyvalue_store_error_t error;
    bool is_ok = wasi_keyvalue_store_open(&name, &bucket, &error);
    if (is_ok) {
        // This returns once the new count is on the disk. Other calls run meanwhile.
        is_ok = wasi_keyvalue_atomics_increment(wasi_keyvalue_store_borrow_bucket(bucket), page, 1, ret, &error);
        wasi_keyvalue_store_bucket_drop_own(bucket);
    }
    counter_string_free(page);
    return is_ok || explain(&error, err);
}
