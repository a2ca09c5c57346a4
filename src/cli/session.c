#include "cli/session.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "client/credentials.h"
#include "local/file.h"
#include "wire/url.h"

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
    return outcome;
}

void session_close(struct session *session) {
    client_closep(&session->client);
    json_object_putp(&session->reply);
    buf_free(&session->text);
    buf_free(&session->json);
}

result session_ask(struct session *session, struct client_request request, const struct buf *target, struct err *err) {
    TRY(buf_finish(target, "the name with the settings", err));
    request.target = buf_slice(target);
    struct slice reply = {0};
    result outcome = client_request(session->client, &request, &reply, err);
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
    struct buf target = buf_with_limit(URL_MAX_BYTES);
    buf_put_text(&target, before);
    url_put_encoded(&target, slice_from_text(name), "");
    buf_put_text(&target, after);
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
