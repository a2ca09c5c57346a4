#include "enclave/apps/stored.h"

result stored_load_each(struct app *app, enum app_data_kind kind, stored_load_fn *load, const char *what,
                        struct err *err) {
    struct store_key room;
    struct slice prefix = app_data_key(&app->data, kind, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = app->data.store};
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    while (cursor.has_entry) {
        TRY_CTX(load(app, &cursor.entry, err), err, "%s of the app '%s'", what, app->name.text);
        TRY(store_next(&cursor, prefix, err));
    }
    return OK;
}
