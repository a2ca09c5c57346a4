// Reads an app's stored entries of one kind.
#pragma once

#include "enclave/apps/app.h"

typedef result stored_load_fn(struct app *app, const struct store_entry *entry, struct err *err);

// Calls `load` on each, in order, until one fails. `what` names an entry in that error, as in "a host name".
RESULT stored_load_each(struct app *app, enum app_data_kind kind, stored_load_fn *load, const char *what,
                        struct err *err);
