// What the client commands share: finding the server and the token, asking, and printing the answer.
#pragma once

#include "cli/kit/destination.h"
#include "client/versions.h"

enum session_access {
    SESSION_PUBLIC,   // sends a token only if --token-file, or the login, names one
    SESSION_MANAGES,  // falls back on the data folder's admin token
};

// Declare it with DEFER(session_close) and = {0}.
struct session {
    // These two may be set before it is opened.
    const char *app;               // the one app that it is for
    const struct pins *confirmed;  // what the user has just accepted, in place of the profile's pins

    const struct args *args;
    struct destination destination;
    struct client *client;
    struct versions versions;
    struct json_object *reply;  // to session_ask
    struct buf text;            // what the command will tell a person
    struct buf json;            // what it will print instead under --json
};

RESULT session_open(struct session *session, const struct args *args, enum session_access access, struct err *err);
// For a session that manages, once its server has hung up.
RESULT session_reconnect(struct session *session, struct err *err);
void session_close(struct session *session);

// Opens a session that manages, and makes its one request, to `target` as built by session_target. It warns if the
// tenant's state is older than when it was last seen.
RESULT session_ask(struct session *session, const struct args *args, struct client_request request,
                   const struct buf *target, struct err *err);
// The last two steps of session_ask, for other requests: gives back the outcome, and fills in `reply` and `json`.
RESULT session_check(struct session *session, result outcome, struct err *err);
RESULT session_keep_reply(struct session *session, struct slice reply, struct err *err);
RESULT session_print(struct session *session, struct err *err);

// `before`, the name percent-encoded, and `after`.
struct buf session_target(const char *before, const char *name, const char *after);
// Something of an app's, where `kind` is such as "/secrets/".
struct buf session_item_target(const char *app, const char *kind, const char *item);
// Adds the options by which this session found its server, for a command that the user can copy.
void session_put_server_options(const struct session *session, struct buf *out);
// The same for the token of a session that manages.
RESULT session_put_token_option(const struct session *session, struct buf *out, struct err *err);
