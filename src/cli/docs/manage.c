// create, rm, grant, revoke and token.
#include "cli/docs/ask.h"
#include "cli/docs/commands.h"
#include "cli/kit/output.h"
#include "cli/kit/prompt.h"

#include <inttypes.h>

result command_docs_create(const struct args *args, struct err *err) {
    DEFER(session_close) struct session session = {0};
    TRY(ask(&session, args, &(struct docs_order){DOCS_CREATE, args->operands[0]}, err));
    buf_printf(&session.text,
               document_flag(session.reply, "created") ? "Created the collection %s\n"
                                                       : "The collection %s exists already\n",
               args->operands[0]);
    return session_print(&session, err);
}

static result remove_collection(struct session *session, const struct args *args, struct err *err) {
    char question[sizeof(struct printable) + 64];
    (void)snprintf(question, sizeof question, "Remove the collection %s, with all its documents?",
                   PRINTABLE(slice_from_text(args->operands[0])));
    TRY(prompt_confirm(args, question, err));
    TRY(ask(session, args, &(struct docs_order){DOCS_DESTROY, args->operands[0]}, err));
    buf_printf(&session->text, "Removed the collection %s\n", args->operands[0]);
    return session_print(session, err);
}

static result remove_named(struct session *session, const struct args *args, struct err *err) {
    for (const char *const *name = args->operands + 1; *name; name++) {
        TRY(ask(session, args, &(struct docs_order){DOCS_REMOVE, args->operands[0], *name}, err));
        buf_clear(&session->text);
        buf_printf(&session->text, "Removed %s\n", *name);
        TRY(session_print(session, err));
    }
    return OK;
}

result command_docs_rm(const struct args *args, struct err *err) {
    const char *prefix = args_text(args, "prefix");
    REQUIRE(!prefix || !args->operands[1], err, ERR_MALFORMED, "give either names or --prefix");
    DEFER(session_close) struct session session = {0};
    if (!prefix) {
        return args->operands[1] ? remove_named(&session, args, err) : remove_collection(&session, args, err);
    }
    TRY(ask(&session, args, &(struct docs_order){DOCS_REMOVE_PREFIX, args->operands[0], .prefix = prefix}, err));
    uint64_t count = document_number(session.reply, "documents");
    buf_printf(&session.text, "Removed %" PRIu64 " document%s\n", count, count == 1 ? "" : "s");
    return session_print(&session, err);
}

result command_docs_grant(const struct args *args, struct err *err) {
    struct docs_order order = {DOCS_GRANT, args->operands[0], args->operands[1], .tenant = args_text(args, "tenant"),
                               .may_write = args_text(args, "write") != NULL};
    DEFER(session_close) struct session session = {0};
    TRY(ask(&session, args, &order, err));
    buf_printf(&session.text, "The app %s may now %s %s\n", order.item, order.may_write ? "read and write" : "read",
               order.collection);
    return session_print(&session, err);
}

result command_docs_revoke(const struct args *args, struct err *err) {
    const char *id = args_text(args, "token-id");
    REQUIRE(!id != !args->operands[1], err, ERR_MALFORMED, "name either an app, or a token with --token-id");
    struct docs_order order = {id ? DOCS_REVOKE_TOKEN : DOCS_REVOKE_GRANT, args->operands[0],
                               id ? id : args->operands[1]};
    DEFER(session_close) struct session session = {0};
    TRY(ask(&session, args, &order, err));
    buf_printf(&session.text, "The %s %s may no longer use %s\n", id ? "token" : "app", order.item, order.collection);
    return session_print(&session, err);
}

result command_docs_token(const struct args *args, struct err *err) {
    struct docs_order order = {DOCS_ISSUE_TOKEN, args->operands[0], .label = args->operands[1],
                               .may_write = args_text(args, "write") != NULL};
    DEFER(session_close) struct session session = {0};
    TRY(ask(&session, args, &order, err));
    buf_printf(&session.text, "%s\n", document_text(session.reply, "token"));
    TRY(session_print(&session, err));
    return output_printf(stderr, err,
                         "Issued the token %s, which may %s %s. It is not shown again.\n"
                         "Its holder names a file that holds it with --token-file.\n",
                         document_text(session.reply, "id"), order.may_write ? "read and write" : "read",
                         order.collection);
}
