#include "enclave/store/app_data.h"

#define PREFIX "d"

struct slice app_data_prefix(const struct app_data *data, struct store_key *room) {
    return store_key_join(room, SLICE(PREFIX), SLICE_OF(data->id));
}

struct slice app_data_key(const struct app_data *data, enum app_data_kind kind, struct slice name,
                          struct store_key *room) {
    uint8_t letter = (uint8_t)kind;
    return store_key_join(room, store_key_join(room, app_data_prefix(data, room), SLICE_OF(letter)), name);
}

struct slice app_data_name(struct slice key) {
    slice_take_up_to(&key, SLICE(PREFIX).len + sizeof(struct app_id) + 1);
    return key;
}

result app_data_commit(const struct app_data *data, struct store_batch *batch, struct err *err) {
    batch->is_barred = &data->is_removed;
    return store_commit(data->store, batch, err);
}
