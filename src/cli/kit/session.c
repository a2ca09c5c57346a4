#include "cli/kit/session.h"

#include "cli/kit/output.h"
#include "client/credentials.h"
#include "local/file.h"
#include "wire/http_parser.h"
#include "wire/url.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static result read_token(const struct destination *destination, enum session_access access, struct token *token,
                         struct err *err) {
    if (access == SESSION_PUBLIC && !*destination->profile.token_file.text) {
        return OK;
    }
    struct path path;
    TRY(destination_token_file(destination, &path, err));
    return credentials_read_token(path.text, token, err);
}

static void warn_unchecked(const struct err *cause) {
    struct err unheard;
    ignore(output_complain(&unheard, "warning: cannot watch for a rollback of the server's state: %s",
                           cause->message));  // the command works without it
}

// A local server is known by its folder, since its port may differ each time.
static result name_server(const struct session *session, struct buf *name, struct err *err) {
    const struct destination *destination = &session->destination;
    if (!destination->folder || args_text(session->args, "url")) {
        struct authority server;
        TRY(client_parse_url(destination->profile.url, &server, err));
        authority_put(name, &server);
    } else {
        DEFER(freep) char *folder = realpath(destination->folder, NULL);
        buf_put_text(name, folder ? folder : destination->folder);
    }
    buf_put_u8(name, '\0');
    return buf_finish(name, "the server's name", err);
}

// A JWT is replaced all the time, so nothing could be remembered under it.
static void recall_version(struct session *session, const struct token *token) {
    DEFER(buf_free) struct buf server = buf_with_limit(PATH_MAX);
    struct err cause;
    if (!strchr(token->text, '.') &&
        (failed(name_server(session, &server, &cause)) ||
         failed(versions_open((const char *)server.data, token->text, &session->versions, &cause)))) {
        warn_unchecked(&cause);
    }
}

static result check_version(struct session *session, struct err *err) {
    uint64_t version = 0;
    if (!client_state_version(session->client, &version)) {
        return OK;
    }
    if (version < session->versions.last) {
        TRY(output_printf(stderr, err,
                          "cloister: warning: your state on this server has been rolled back: its version is %" PRIu64
                          ", and was %" PRIu64 ".\nChanges are lost, and revoked tokens and old secrets may be back. "
                          "This is said only once.\n",
                          version, session->versions.last));
    }
    struct err cause;
    if (failed(versions_note(&session->versions, version, &cause))) {
        warn_unchecked(&cause);
    }
    return OK;
}

result session_open(struct session *session, const struct args *args, enum session_access access, struct err *err) {
    session->args = args;
    session->text = session->json = buf_with_limit(OUTPUT_MAX_BYTES);
    struct destination *destination = &session->destination;
    TRY(destination_find(args, NULL, session->app, destination, err));
    if (session->confirmed) {
        destination->profile.trust.pins = *session->confirmed;
    }
    DEFER(token_wipe) struct token token = {0};
    TRY(read_token(destination, access, &token, err));
    TRY(destination_open(destination, session->app, token.text, &session->client, err));
    if (access == SESSION_MANAGES) {
        recall_version(session, &token);
    }
    return OK;
}

result session_reconnect(struct session *session, struct err *err) {
    client_close(TAKE(session->client));
    DEFER(token_wipe) struct token token = {0};
    TRY(read_token(&session->destination, SESSION_MANAGES, &token, err));
    return destination_open(&session->destination, session->app, token.text, &session->client, err);
}

void session_close(struct session *session) {
    client_closep(&session->client);
    destination_free(&session->destination);
    json_object_putp(&session->reply);
    buf_free(&session->text);
    buf_free(&session->json);
}

result session_ask(struct session *session, const struct args *args, struct client_request request,
                   const struct buf *target, struct err *err) {
    TRY(buf_finish(target, "the name with the settings", err));
    TRY(session_open(session, args, SESSION_MANAGES, err));
    request.target = buf_slice(target);
    struct slice reply = {0};
    TRY(session_check(session, client_request(session->client, &request, &reply, err), err));
    return session_keep_reply(session, reply, err);
}

result session_check(struct session *session, result outcome, struct err *err) {
    TRY(check_version(session, err));
    REQUIRE(outcome.code != ERR_UNAUTHENTICATED, err, ERR_UNAUTHENTICATED,
            "%s; check --token-file, and that the operator has added your tenant", err->message);
    return outcome;
}

result session_keep_reply(struct session *session, struct slice reply, struct err *err) {
    json_object_put(TAKE(session->reply));
    buf_clear(&session->json);
    TRY(document_parse(reply, &session->reply, err));
    buf_put(&session->json, slice_trim(reply));
    buf_put_u8(&session->json, '\n');
    return OK;
}

result session_print(struct session *session, struct err *err) {
    return output_write(stdout, args_text(session->args, "json") ? &session->json : &session->text, err);
}

struct buf session_target(const char *before, const char *name, const char *after) {
    struct buf target = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    buf_put_text(&target, before);
    url_put_encoded(&target, slice_from_text(name), "");
    buf_put_text(&target, after);
    return target;
}

struct buf session_item_target(const char *app, const char *kind, const char *item) {
    struct buf target = session_target("/v1/apps/", app, kind);
    url_put_encoded(&target, slice_from_text(item), "");
    return target;
}

void session_put_server_options(const struct session *session, struct buf *out) {
    static const char *const names[] = {"config",    "data",       "url",           "ca",
                                        "mrenclave", "collateral", "collateral-ca", "accept-tcb"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct args_list values = args_list(session->args, names[i]);
        for (const char **value = values.items; *value && args_is_from_command_line(session->args, names[i]); value++) {
            buf_printf(out, " --%s ", names[i]);
            output_put_shell_word(out, slice_from_text(*value));
        }
    }
    buf_put_text(out, args_text(session->args, "allow-simulated") ? " --allow-simulated" : "");
}

result session_put_token_option(const struct session *session, struct buf *out, struct err *err) {
    struct path path;
    TRY(destination_token_file(&session->destination, &path, err));
    buf_put_text(out, " --token-file ");
    output_put_shell_word(out, slice_from_text(path.text));
    return OK;
}
