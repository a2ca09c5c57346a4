// What handlers share: the request's parts, and turning an outcome into a reply.
#pragma once

#include "enclave/apps/app.h"
#include "enclave/auth/permissions.h"
#include "enclave/docs/document.h"
#include "enclave/http/exchange.h"
#include "enclave/json/control.h"

#define API_PARTS_MAX 3
#define API_FIELDS_MAX_BYTES 384
#define API_REPLY_MAX_BYTES (64 * MIB)
#define API_QUERY_VALUE_MAX_BYTES PERMISSIONS_MAX_BYTES

struct api_request {
    struct exchange *exchange;
    struct slice parts[API_PARTS_MAX];  // what the route's wildcards stand for, still percent-encoded
    struct tenant *tenant;              // whose token it carries, on a route that needs one; held
    struct collection *collection;      // the one that the route names, once it is known; held
    bool has_lesser_token;              // for a collection or for metrics, so the caller is not the tenant itself
    struct buf reply;
    struct list earlier_pieces;         // of the reply: see api_set_aside
    char fields[API_FIELDS_MAX_BYTES];  // further header lines for the reply
    bool is_call;                       // so a failure has the shape of a call's
    unsigned failure_status;            // if set, the status of every failure but one to read the request
};

struct api_request api_request_new(struct exchange *exchange);

// Adds a header line to the reply. It must be our own text, and short.
void api_add_field(struct api_request *request, const char *format, ...) PRINTF(2, 3);

// Empty if there is none.
struct slice api_bearer_token(const struct api_request *request);
// The token for an app's rule, from X-App-Auth or else the same.
struct slice api_app_token(const struct api_request *request);

struct query_item {
    struct slice name;
    struct slice value;  // decoded, in `text`
    char text[API_QUERY_VALUE_MAX_BYTES + 1];
};
// Takes the next `name=value` from a query that is not empty.
RESULT api_query_take(struct slice *query, struct query_item *item, struct err *err);

// Holds the app that the route's first wildcard names, if it is the tenant's own.
RESULT api_hold_own_app(const struct api_request *request, struct app **out, struct err *err);
// The same, under the tenant's lock, so that nothing else changes the app meanwhile.
RESULT api_lock_own_app(const struct api_request *request, struct lock_turn *turn, struct app **out, struct err *err);
// ERR_CONFLICT if a function is public only by default, so that the app cannot be given `what`, such as "secret".
RESULT api_require_ruled(const struct app *app, const char *what, struct err *err);

// Sets request->collection to the tenant's collection that the route's first wildcard names.
RESULT api_open_collection(struct api_request *request, struct err *err);

struct document_name {
    struct slice slice;  // of `text`
    char text[DOCUMENT_NAME_MAX_BYTES + 1];
};
// Decodes and checks the route's second wildcard.
RESULT api_document_name(const struct api_request *request, struct document_name *out, struct err *err);

// Reads a body that holds a small JSON object.
RESULT api_read_control(struct api_request *request, struct json_object **out, struct err *err);
// The same, for the body that asks for a token. `label` is left as it is if there is none, and else belongs to `body`.
RESULT api_read_label(struct api_request *request, struct json_object **body, struct slice *label, struct err *err);

// Writes {"removed":NAME} as the reply.
void api_write_removed(struct api_request *request, struct slice name);

// Call it between the entries of a long list. It moves most of request->reply to a piece of its own, since an arena
// that is full of small things may have no long run.
RESULT api_set_aside(struct api_request *request, struct err *err);

unsigned api_status_for(enum err_code code);
// Adds Cloister-State-Version, if the caller may know it.
void api_add_state_version(struct api_request *request);
// Sends request->reply, or else the error with the status that belongs to its code, and frees request->reply.
void api_reply(struct api_request *request, result outcome, const struct err *cause);
