#include "enclave/apps/settings.h"

#include "enclave/store/record.h"
#include "enclave/store/store.h"

void release_settings_free(struct release_settings *settings) {
    host_list_free(&settings->allowed_hosts);
}

result release_settings_set(struct release_settings *settings, struct slice name, struct slice value, struct err *err) {
    if (slice_is(name, "allow_host")) {
        settings->has_allow_list = true;
        if (!slice_is(value, "none")) {
            TRY_CTX(host_list_add_pattern(&settings->allowed_hosts, value, err), err, "allow_host");
        }
        return OK;
    }
    uint64_t number = 0;
    return limits_set(&settings->limits, LIMITS_OF_APP, name, slice_to_u64(value, &number) ? number : 0, err);
}

void release_settings_put(const struct release_settings *settings, struct buf *record) {
    limits_put(&settings->limits, LIMITS_OF_APP, record);
    if (settings->has_allow_list) {
        record_put(record, "allow_hosts", buf_slice(&settings->allowed_hosts.patterns));
    }
}

result release_settings_take(struct slice record, struct release_settings *out, struct err *err) {
    struct slice hosts;
    out->has_allow_list = record_find(record, "allow_hosts", &hosts);
    TRY(host_list_add_all(&out->allowed_hosts, hosts, err));
    return limits_take(record, LIMITS_OF_APP, &out->limits, err);
}

result release_settings_copy(const struct release_settings *settings, struct release_settings *out, struct err *err) {
    DEFER(buf_free) struct buf record = buf_with_limit(STORE_VALUE_MAX_BYTES);
    release_settings_put(settings, &record);
    TRY(buf_finish(&record, "the app's settings", err));
    return release_settings_take(buf_slice(&record), out, err);
}
