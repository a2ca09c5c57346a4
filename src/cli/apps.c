#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/kit/session.h"
#include "cli/kit/table.h"

#define FUNCTIONS_SHOWN 4

static void add_functions(struct table *table, struct json_object *exports) {
    if (document_count(exports) > FUNCTIONS_SHOWN) {
        buf_printf(&table->cells, "(%zu)", document_count(exports));
    } else {
        describe_list(&table->cells, exports, "none");
    }
    table_add(table, "");
}

static result describe_apps(struct buf *out, struct json_object *apps, struct err *err) {
    if (!document_count(apps)) {
        buf_put_text(out, "No apps yet. Add one with `cloister deploy FILE.wasm`.\n");
        return OK;
    }
    DEFER(table_free) struct table table = table_new("NAME\tACCESS\tCODE\tLOADED\tMEMORY\tTIMEOUT\tFUNCTIONS");
    for (size_t i = 0; i < document_count(apps); i++) {
        struct json_object *app = document_item(apps, i);
        table_add(&table, document_text(app, "name"));
        table_add(&table, document_text(app, "access"));
        table_add(&table, describe_quantity(QUANTITY_SIZE, app, "code_bytes").text);
        table_add(&table, document_flag(app, "loaded") ? "yes" : "no");
        table_add(&table, describe_quantity(QUANTITY_SIZE, app, "memory_bytes").text);
        table_add(&table, describe_quantity(QUANTITY_DURATION, app, "timeout_ms").text);
        add_functions(&table, document_member(app, "exports"));
        table_end_row(&table);
    }
    return table_put(out, &table, err);
}

result command_apps(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/apps", "", "");
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "GET"}, &target, err));
    TRY(describe_apps(&session.text, document_member(session.reply, "apps"), err));
    return session_print(&session, err);
}

result command_remove(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/apps/", args->operands[0], "");
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "DELETE"}, &target, err));
    buf_printf(&session.text, "Removed %s\n", args->operands[0]);
    return session_print(&session, err);
}
