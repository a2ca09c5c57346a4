#include "cli/commands.h"
#include "cli/kit/prompt.h"
#include "cli/kit/session.h"
#include "local/text.h"

// Well above the server's own limit, so that its message is the one that users see.
#define VALUE_MAX_BYTES MIB

// Of NAME=VALUE, typed by mistake, nothing should travel in a URL or be printed.
static result check_name(const char *name, struct err *err) {
    REQUIRE(*name && !slice_contains(slice_from_text(name), '='), err, ERR_MALFORMED,
            "give only the secret's name; its value comes from standard input");
    return OK;
}

result command_secret_set(const struct args *args, struct err *err) {
    const char *app = args->operands[0];
    const char *name = args->operands[1];
    TRY(check_name(name, err));
    // Read first: the server would not wait for someone who types.
    DEFER(buf_free) struct buf input = buf_with_limit(VALUE_MAX_BYTES);
    TRY(prompt_read_hidden(name, &input, err));
    TRY(text_decode(&input, err));
    struct client_request request = {.method = "PUT", .text = buf_slice(&input)};
    if (slice_skip_suffix(&request.text, "\n")) {
        slice_skip_suffix(&request.text, "\r");
    }
    DEFER(buf_free) struct buf target = session_item_target(app, "/secrets/", name);
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, request, &target, err));
    buf_printf(&session.text, "%s the secret %s of %s\n", document_flag(session.reply, "replaced") ? "Replaced" : "Set",
               name, app);
    return session_print(&session, err);
}

result command_secret_ls(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/apps/", args->operands[0], "/secrets");
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "GET"}, &target, err));
    struct json_object *names = document_member(session.reply, "secrets");
    for (size_t i = 0; i < document_count(names); i++) {
        text_put_safe(&session.text, slice_from_text(document_item_text(names, i)));
        buf_put_u8(&session.text, '\n');
    }
    return session_print(&session, err);
}

result command_secret_rm(const struct args *args, struct err *err) {
    TRY(check_name(args->operands[1], err));
    DEFER(buf_free) struct buf target = session_item_target(args->operands[0], "/secrets/", args->operands[1]);
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "DELETE"}, &target, err));
    buf_printf(&session.text, "Removed the secret %s of %s\n", args->operands[1], args->operands[0]);
    return session_print(&session, err);
}
