#include "enclave/apps/dependencies.h"

#include "enclave/attest/dependencies.h"

static struct slice set_key(const struct app_data *data, struct store_key *room) {
    return app_data_key(data, APP_DATA_LOADED, SLICE("d"), room);
}

result app_dependencies_read(const struct app_data *data, const struct extras *extras, struct buf *out,
                             struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = data->store};
    TRY(store_find(&cursor, set_key(data, &(struct store_key){0}), err));
    *out = buf_with_limit(DEPENDENCIES_MAX_BYTES);
    // A tenant knows its store's key, so it could have written anything here.
    return dependencies_sort(cursor.has_entry ? cursor.entry.value : extras_get(extras, EXTRA_DEPENDENCIES), out, err);
}

void app_dependencies_put(const struct app_data *data, struct slice set, struct store_batch *batch) {
    store_batch_put(batch, set_key(data, &(struct store_key){0}), set);
}
