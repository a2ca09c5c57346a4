// An app's secrets. They stay in the store, and only the app's own guests read their values. All of these may wait.
#pragma once

#include "enclave/store/app_data.h"

#define SECRETS_MAX 64
#define SECRET_NAME_MAX_BYTES 128
#define SECRET_VALUE_MAX_BYTES (16 * KIB)

// The caller holds the tenant's lock for these two.
RESULT secrets_set(const struct app_data *data, struct slice name, struct slice value, bool *has_replaced,
                   struct err *err);
RESULT secrets_remove(const struct app_data *data, struct slice name, struct err *err);

// DEFER(secrets_free) struct secrets secrets = {0}.
struct secrets {
    struct buf fields;  // for record_take, in the order of their names
    size_t count;
};

void secrets_free(struct secrets *secrets);
// With every value empty.
RESULT secrets_read_names(const struct app_data *data, struct secrets *out, struct err *err);
RESULT secrets_read(const struct app_data *data, struct secrets *out, struct err *err);
// Leaves `out`, which starts zeroed, empty if there is no such secret.
RESULT secrets_read_one(const struct app_data *data, struct slice name, struct buf *out, struct err *err);
