#include "enclave/apps/extras.h"

#include "enclave/store/record.h"

struct slice extras_get(const struct extras *extras, const char *name) {
    struct slice value;
    record_find(buf_slice(&extras->fields), name, &value);
    return value;
}

result extras_load(struct extras *extras, struct slice fields, struct err *err) {
    buf_free(&extras->fields);
    extras->fields = buf_with_limit(EXTRAS_MAX_BYTES);
    buf_put(&extras->fields, fields);
    return buf_finish(&extras->fields, "the app's settings", err);
}

result extras_set(struct extras *extras, const char *name, struct slice value, struct err *err) {
    DEFER(buf_free) struct buf fields = buf_with_limit(EXTRAS_MAX_BYTES);
    for (struct slice rest = buf_slice(&extras->fields), each, each_value; record_take(&rest, &each, &each_value);) {
        if (!slice_is(each, name)) {
            buf_put_prefixed(&fields, each);
            buf_put_prefixed(&fields, each_value);
        }
    }
    if (value.len) {
        record_put(&fields, name, value);
    }
    TRY(buf_finish(&fields, "the app's settings", err));
    return extras_load(extras, buf_slice(&fields), err);
}
