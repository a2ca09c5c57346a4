#include "cli/app_name.h"
#include "cli/commands.h"
#include "cli/deploy_progress.h"
#include "cli/describe.h"
#include "cli/describe_access.h"
#include "cli/kit/session.h"
#include "cli/sample_call.h"
#include "local/file.h"
#include "local/text.h"
#include "wire/url.h"

#include <string.h>

// The server's limit, with room for the text to be UTF-16.
#define PERMISSIONS_FILE_MAX_BYTES (16 * KIB + 2)

static result put_file(struct buf *target, const char *path, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(PERMISSIONS_FILE_MAX_BYTES);
    TRY(file_read(path, &text, err));
    TRY_CTX(text_decode(&text, err), err, "%s", path);
    REQUIRE(slice_trim(buf_slice(&text)).len, err, ERR_MALFORMED, "%s is empty", path);
    url_put_encoded(target, buf_slice(&text), ":,/");
    return OK;
}

static result put_query(struct buf *target, const struct args *args, struct err *err) {
    const char *separator = "?";
    for (size_t i = 0; i < args->given_count; i++) {
        const struct given_option *given = &args->given[i];
        if (!given->option->setting) {
            continue;
        }
        buf_printf(target, "%s%s=", separator, given->option->setting);
        separator = "&";
        if (given->option->kind == OPTION_NUMBER) {
            buf_put_decimal(target, given->number);
        } else if (given->option->kind == OPTION_FLAG) {
            buf_put_text(target, given->option->name);
        } else if (strcmp(given->option->name, "permissions") == 0) {
            TRY(put_file(target, given->text, err));
        } else {
            url_put_encoded(target, slice_from_text(given->text), "");
        }
    }
    return OK;
}

static bool requires_caller(struct json_object *app) {
    struct json_object *callers = document_member(app, "require_caller");
    return json_object_is_type(callers, json_type_array) && json_object_array_length(callers);
}

static void describe_settings(struct buf *out, struct json_object *config) {
    if (!json_object_is_type(config, json_type_object) || !json_object_object_length(config)) {
        return;
    }
    describe_label(out, "Settings:");
    const char *separator = "";
    struct json_object_iter member;
    json_object_object_foreachC(config, member) {
        buf_printf(out, "%s%s", separator, PRINTABLE(slice_from_text(member.key)));
        separator = ", ";
    }
    buf_put_u8(out, '\n');
}

static void describe_app(struct buf *out, const char *name, struct json_object *app) {
    buf_printf(out, "%s %s\n", document_flag(app, "replaced") ? "Replaced" : "Deployed", name);
    describe_label(out, "Code:");
    buf_printf(out, "%s, SHA-256 %s\n", describe_quantity(QUANTITY_SIZE, app, "code_bytes").text,
               PRINTABLE(slice_from_text(document_text(app, "code_hash"))));
    describe_label(out, "Functions:");
    describe_list(out, document_member(app, "exports"), "none");
    buf_put_u8(out, '\n');
    describe_access(out, app);
    if (requires_caller(app)) {
        describe_label(out, "But only from:");
        describe_list(out, document_member(app, "require_caller"), "");
        buf_put_u8(out, '\n');
    }
    describe_label(out, "May connect to:");
    struct json_object *hosts = document_member(app, "allow_hosts");
    describe_list(out, hosts, hosts ? "nothing" : "any host that the server allows; --allow-host narrows this");
    buf_put_u8(out, '\n');
    describe_settings(out, document_member(app, "config"));
    describe_label(out, "Memory:");
    buf_printf(out, "%s\n", describe_quantity(QUANTITY_SIZE, app, "memory_bytes").text);
    describe_call_limits(out, app);
}

static result describe_how_to_call(struct session *session, const char *name, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/rpc/", name, "/schema");
    struct client_request request = {.method = "GET", .target = buf_slice(&target)};
    struct slice reply = {0};
    DEFER(json_object_putp) struct json_object *schema = NULL;
    if (!failed(client_request(session->client, &request, &reply, err))) {
        // The app is deployed all the same, and the hint is only less exact.
        ignore(document_parse(reply, &schema, err));
    }
    buf_printf(&session->text, "To call it:\n  cloister call %s", name);
    if (!sample_call_put(&session->text, document_member(schema, "schema"))) {
        buf_put_text(&session->text, " FUNCTION [JSON]");
    }
    session_put_server_options(session, &session->text);
    if (strcmp(document_text(session->reply, "access"), "public") != 0) {
        TRY(session_put_token_option(session, &session->text, err));
    }
    buf_put_u8(&session->text, '\n');
    return OK;
}

static result upload(struct session *session, const struct args *args, const struct buf *target, struct err *err) {
    DEFER(deploy_progress_end) struct deploy_progress progress = {0};
    struct client_request request = {.method = "PUT", .wasm_path = args->operands[0]};
    request.watcher = args_text(args, "json") ? NULL : deploy_progress_begin(&progress);
    return session_ask(session, args, request, target, err);
}

result command_deploy(const struct args *args, struct err *err) {
    const char *path = args->operands[0];
    struct app_name from_path = app_name_from_path(path);
    const char *name = args_text(args, "name") ? args_text(args, "name") : from_path.text;
    REQUIRE(*name, err, ERR_MALFORMED, "cannot make an app's name of '%s'; give one with --name", path);
    DEFER(buf_free) struct buf target = session_target("/v1/apps/", name, "");
    TRY(put_query(&target, args, err));

    DEFER(session_close) struct session session = {0};
    TRY(upload(&session, args, &target, err));
    if (!args_text(args, "json")) {
        describe_app(&session.text, name, session.reply);
        TRY(requires_caller(session.reply) ? OK : describe_how_to_call(&session, name, err));
    }
    return session_print(&session, err);
}
