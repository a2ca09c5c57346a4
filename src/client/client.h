// libcloister: a blocking, attesting client of the routes in docs/http-api.md. One thread uses a client at a time.
//
// A refusal comes back as an error with the server's own message, which may hold any character, and a code by status:
// 400 ERR_MALFORMED, 401 ERR_UNAUTHENTICATED, 403 ERR_DENIED, 404 ERR_NOT_FOUND, 409 ERR_CONFLICT, 413 ERR_LIMIT,
// 423 ERR_LOCKED, 500 ERR_TRAP, 503 ERR_BUSY, 504 ERR_TIMEOUT. ERR_CLOSED and ERR_TLS are about the connection.
#pragma once

#include "client/attestation.h"
#include "client/source.h"
#include "wire/url.h"

#define CLIENT_REPLY_MAX_BYTES (512 * MIB)
// An upload starts after this long even if the server has not asked for it (RFC 9110, 10.1.1).
#define CLIENT_CONTINUE_WAIT_MS 3000

struct client;

struct client_options {
    const char *url;  // https://HOST[:PORT]
    const struct trust *trust;
    const char *app;    // NULL to manage. Otherwise the connection is attested for this app, and reaches no other.
    const char *token;  // NULL for none
    const struct cancel *cancel;  // NULL, or what makes every wait fail while it is raised
};

// Hears how a deploy is getting on.
struct client_watcher {
    void (*on_upload)(struct client_watcher *watcher, uint64_t sent_bytes, uint64_t all_bytes);
    // Gets each Cloister-Progress header of an interim reply.
    void (*on_stage)(struct client_watcher *watcher, struct slice stage);
};

struct client_request {
    const char *method;
    struct slice target;  // path and query, percent-encoded
    // At most one of these. The last two are streamed, and if large only once the server has accepted the request's
    // head.
    struct slice json;
    struct slice text;
    struct slice frames;
    const char *wasm_path;
    struct source *source;
    struct client_watcher *watcher;  // or NULL
};

RESULT client_parse_url(const char *url, struct authority *out, struct err *err);

// Connects, has the server attest, and hangs up. It compares no pins and sends no token. Free `out` after a failure
// too.
RESULT client_inspect(const struct client_options *options, struct attestation *out, struct err *err);
// Connects, and has the server attest on that connection, before which it is sent only a challenge.
// ERR_TLS if it cannot be verified or nothing is pinned, and ERR_CONFLICT if it is not as pinned.
RESULT client_open(const struct client_options *options, struct client **out, struct err *err);
void client_close(struct client *client);
DEFINE_FREEP(struct client, client_close)

// Gives the body of a successful reply, which lasts until the next request. After an error, ask client_is_reusable.
RESULT client_request(struct client *client, const struct client_request *request, struct slice *reply,
                      struct err *err);
// As client_request, but it returns at the head of a successful reply, and leaves the body to client_read.
RESULT client_start(struct client *client, const struct client_request *request, struct err *err);
// Gives the body's next bytes, which last until the next call. It gives none if the server is silent for `timeout_ms`,
// or once client_has_reply. A body that is cut short is an error.
RESULT client_read(struct client *client, int timeout_ms, struct slice *out, struct err *err);
bool client_has_reply(const struct client *client);
// Whether the last exchange is complete, and the server has not hung up since.
bool client_is_reusable(struct client *client);

enum err_code client_code_for_status(uint64_t status);
// Of the last reply. Empty if it had no such header.
struct slice client_header(const struct client *client, const char *name);
// The version of the tenant's state that the last reply gave, even if it was a refusal. False if it gave none.
MUST_USE bool client_state_version(const struct client *client, uint64_t *version);
// Calls a function with a JSON object of its arguments. `value` is the result's JSON text exactly as the server wrote
// it, or `null` if the function has no result.
RESULT client_call(struct client *client, const char *app, const char *function, struct slice arguments,
                   struct slice *value, struct err *err);
