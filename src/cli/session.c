#include "cli/session.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "client/credentials.h"
#include "local/file.h"
#include "wire/http_parser.h"
#include "wire/url.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The folder counts beside --url only if it is named on the command line, or the admin token of a local server would
// go to any server at all.
static const char *folder_in_use(const struct args *args) {
    return args_text(args, "url") ? args_text(args, "data") : cli_data_folder(args);
}

static result read_url(const char *folder, char url[DATA_URL_MAX_BYTES], struct err *err) {
    struct path path;
    TRY(path_join(&path, folder, DATA_URL_FILE, err));
    result outcome = file_read_word(path.text, url, DATA_URL_MAX_BYTES, err);
    REQUIRE(outcome.code != ERR_NOT_FOUND, err, ERR_CLOSED,
            "no server is running in %s; start one with `cloister serve`, or point to one with --data or --url",
            folder);
    return outcome;
}

static result read_token(const struct args *args, enum session_access access, struct token *token, struct err *err) {
    if (args_text(args, "token-file")) {
        return credentials_read_token(args_text(args, "token-file"), token, err);
    }
    if (access == SESSION_PUBLIC) {
        return OK;
    }
    REQUIRE(folder_in_use(args), err, ERR_UNAUTHENTICATED,
            "this needs a token; name your tenant's secret, or the server's " DATA_TOKEN_FILE ", with --token-file");
    struct path path;
    TRY(path_join(&path, folder_in_use(args), DATA_TOKEN_FILE, err));
    return credentials_read_token(path.text, token, err);
}

static void warn_unchecked(const struct err *cause) {
    struct err unheard;
    ignore(output_printf(stderr, &unheard, "cloister: warning: cannot watch for a rollback of the server's state: %s\n",
                         cause->message));  // the command works without it
}

// A local server is known by its folder, since its port may differ each time.
static result name_server(const struct args *args, struct buf *name, struct err *err) {
    struct url url;
    if (args_text(args, "url")) {
        TRY(url_parse(slice_from_text(args_text(args, "url")), &url, err));
        authority_put(name, &url.authority);
    } else {
        DEFER(freep) char *folder = realpath(folder_in_use(args), NULL);
        buf_put_text(name, folder ? folder : folder_in_use(args));
    }
    buf_put_u8(name, '\0');
    return buf_finish(name, "the server's name", err);
}

// A JWT is replaced all the time, so nothing could be remembered under it.
static void recall_version(struct session *session, const struct token *token) {
    DEFER(buf_free) struct buf server = buf_with_limit(PATH_MAX);
    struct err cause;
    if (!strchr(token->text, '.') &&
        (failed(name_server(session->args, &server, &cause)) ||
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
    struct client_options options = {.url = args_text(args, "url"), .ca_path = args_text(args, "ca")};
    const char *folder = folder_in_use(args);
    char url[DATA_URL_MAX_BYTES];
    if (!options.url) {
        TRY(read_url(folder, url, err));
        options.url = url;
    }
    struct path ca_path;
    if (!options.ca_path && folder) {
        TRY(path_join(&ca_path, folder, DATA_CA_FILE, err));
        options.ca_path = ca_path.text;
    }
    DEFER(token_wipe) struct token token = {0};
    TRY(read_token(args, access, &token, err));
    options.token = token.text;
    result outcome = client_open(&options, &session->client, err);
    REQUIRE(outcome.code != ERR_CLOSED, err, ERR_CLOSED, "%s; is `cloister serve` running there?", err->message);
    REQUIRE(outcome.code != ERR_TLS || options.ca_path, err, ERR_TLS, "%s; name it with --ca", err->message);
    TRY(outcome);
    if (access == SESSION_MANAGES) {
        recall_version(session, &token);
    }
    return OK;
}

void session_close(struct session *session) {
    client_closep(&session->client);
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
    result outcome = client_request(session->client, &request, &reply, err);
    TRY(check_version(session, err));
    REQUIRE(outcome.code != ERR_UNAUTHENTICATED, err, ERR_UNAUTHENTICATED,
            "%s; check --token-file, and that the operator has added your tenant", err->message);
    TRY(outcome);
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
    static const char *const names[] = {"data", "url", "ca"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (args_text(session->args, names[i])) {
            buf_printf(out, " --%s ", names[i]);
            output_put_shell_word(out, slice_from_text(args_text(session->args, names[i])));
        }
    }
}

result session_put_token_option(const struct session *session, struct buf *out, struct err *err) {
    const char *given = args_text(session->args, "token-file");
    struct path in_folder;
    TRY(given ? OK : path_join(&in_folder, folder_in_use(session->args), DATA_TOKEN_FILE, err));
    buf_put_text(out, " --token-file ");
    output_put_shell_word(out, slice_from_text(given ? given : in_folder.text));
    return OK;
}
