#include "configured.h"

#include <stdlib.h>
#include <unistd.h>

bool exports_configured_get(configured_string_t *key, uint32_t *maybe_after_millis, configured_string_t *ret) {
    if (maybe_after_millis) {
        usleep(*maybe_after_millis * 1000);
    }
    configured_option_string_t value;
    wasi_config_store_error_t error;
    if (!wasi_config_store_get(key, &value, &error)) {
        abort();
    }
    *ret = value.val;
    return value.is_some;
}

void exports_configured_get_all(configured_list_tuple2_string_string_t *ret) {
    wasi_config_store_error_t error;
    if (!wasi_config_store_get_all(ret, &error)) {
        abort();
    }
}
