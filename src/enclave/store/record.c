#include "enclave/store/record.h"

void record_put(struct buf *out, const char *name, struct slice value) {
    buf_put_prefixed(out, slice_from_text(name));
    buf_put_prefixed(out, value);
}

void record_put_u64(struct buf *out, const char *name, uint64_t value) {
    record_put(out, name, SLICE_OF(value));
}

bool record_take(struct slice *record, struct slice *name, struct slice *value) {
    return slice_take_prefixed(record, name) && slice_take_prefixed(record, value);
}

bool record_find(struct slice record, const char *name, struct slice *value) {
    for (struct slice each; record_take(&record, &each, value);) {
        if (slice_is(each, name)) {
            return true;
        }
    }
    *value = (struct slice){0};
    return false;
}

bool record_copy(struct slice record, const char *name, void *out, size_t size) {
    struct slice value;
    return record_find(record, name, &value) && value.len == size && slice_take_copy(&value, out, size);
}

uint64_t record_u64(struct slice record, const char *name) {
    uint64_t value = 0;
    return record_copy(record, name, &value, sizeof value) ? value : 0;
}
