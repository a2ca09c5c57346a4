// Tokens that an owner issues: for calling an app, and for reading metrics.

#include "cli/commands.h"
#include "cli/kit/output.h"
#include "cli/kit/session.h"
#include "cli/kit/table.h"
#include "wire/json_write.h"

#define BODY_MAX_BYTES MIB
#define METRICS_TOKENS "/v1/metrics/tokens"

// `label` may be NULL.
static result issue(struct session *session, const struct args *args, const struct buf *target, const char *label,
                    struct err *err) {
    DEFER(buf_free) struct buf body = buf_with_limit(BODY_MAX_BYTES);
    json_open(&body, '{');
    json_member_text(&body, "label", label ? label : "");
    json_close(&body, '}');
    TRY(buf_finish(&body, "the label", err));
    TRY(session_ask(session, args, (struct client_request){.method = "POST", .json = buf_slice(&body)}, target, err));
    buf_printf(&session->text, "%s\n", document_text(session->reply, "token"));
    return session_print(session, err);
}

static result list(const struct args *args, const struct buf *target, struct err *err) {
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "GET"}, target, err));
    DEFER(table_free) struct table table = table_new("ID\tISSUED\tLABEL");
    struct json_object *tokens = document_member(session.reply, "tokens");
    for (size_t i = 0; i < document_count(tokens); i++) {
        struct json_object *token = document_item(tokens, i);
        table_add(&table, document_text(token, "id"));
        table_add(&table, time_format(document_number(token, "issued_at")).text);
        table_add(&table, document_text(token, "label"));
        table_end_row(&table);
    }
    TRY(table_put(&session.text, &table, err));
    return session_print(&session, err);
}

result command_token_issue(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/apps/", args->operands[0], "/tokens");
    DEFER(session_close) struct session session = {0};
    TRY(issue(&session, args, &target, args->operands[1], err));
    return output_printf(
        stderr, err, "Issued the call token %s. It is not shown again.\n%s\n", document_text(session.reply, "id"),
        document_flag(session.reply, "in_use")
            ? "Callers send it as 'Authorization: Bearer TOKEN', or name a file that holds it with --token-file."
            : "It counts for nothing until the app is deployed with --private.");
}

result command_token_ls(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target("/v1/apps/", args->operands[0], "/tokens");
    return list(args, &target, err);
}

result command_token_revoke(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_item_target(args->operands[0], "/tokens/", args->operands[1]);
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "DELETE"}, &target, err));
    buf_printf(&session.text, "Revoked the call token %s of %s\n", args->operands[1], args->operands[0]);
    return session_print(&session, err);
}

result command_metrics_token(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target(METRICS_TOKENS, "", "");
    DEFER(session_close) struct session session = {0};
    TRY(issue(&session, args, &target, args->operands[0], err));
    return output_printf(stderr, err,
                         "Issued the metrics token %s. It is not shown again.\n"
                         "Prometheus takes a file that holds it as authorization.credentials_file.\n",
                         document_text(session.reply, "id"));
}

result command_metrics_ls(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target(METRICS_TOKENS, "", "");
    return list(args, &target, err);
}

result command_metrics_revoke(const struct args *args, struct err *err) {
    DEFER(buf_free) struct buf target = session_target(METRICS_TOKENS "/", args->operands[0], "");
    DEFER(session_close) struct session session = {0};
    TRY(session_ask(&session, args, (struct client_request){.method = "DELETE"}, &target, err));
    buf_printf(&session.text, "Revoked the metrics token %s\n", args->operands[0]);
    return session_print(&session, err);
}
