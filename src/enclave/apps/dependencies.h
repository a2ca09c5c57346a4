// Where an app's dependency set is kept. One that came with its load is among its settings, so that no call runs
// without it; one that was set since is in its data, and counts instead.
#pragma once

#include "enclave/apps/extras.h"
#include "enclave/store/app_data.h"

// Empty if it has none. `out` starts zeroed. It may wait.
RESULT app_dependencies_read(const struct app_data *data, const struct extras *extras, struct buf *out,
                             struct err *err);
// `set` is from dependencies_sort, and may be empty.
void app_dependencies_put(const struct app_data *data, struct slice set, struct store_batch *batch);
