// The one path from a request with JSON to a guest and back, and to an app's description. /rpc, /data and the MCP
// routes differ only in where a request names things, and in how values are written.
#pragma once

#include "enclave/api/request.h"
#include "enclave/calls/call.h"
#include "enclave/json/description.h"
#include "enclave/json/lookup.h"

struct invocation;

struct dialect {
    // Finds `holder` and `arguments` in a body that is valid JSON, and may set `function`. If it is NULL, both are
    // the body itself.
    result (*unwrap)(struct invocation *invocation, struct lookup body, struct err *err);
    result (*lower)(struct lookup given, struct place arguments, struct err *err);
    result (*lift)(struct value returned, struct buf *out, struct err *err);
    // For invocation_describe: writes the whole reply.
    result (*describe)(const struct component *component, const struct description *about, struct buf *out,
                       struct err *err);
};

// A route sets the first group of fields, and leaves the rest zero.
struct invocation {
    struct api_request *request;
    const struct dialect *dialect;
    struct slice app_name;
    struct slice token;                          // the caller's, unless the body has one
    struct slice opening;                        // what the route has read of the body already
    char function[FUNCTION_PATH_MAX_BYTES + 1];  // as the caller spells it

    struct lookup holder;  // the object that may have `app_auth`
    struct lookup arguments;

    struct call call;
    struct slice document;
    struct buf body;        // holds the document, unless that came with the head
    struct charge reading;  // on the app's inbox
};

// Each fails only if there is no such app, or the connection may not reach it. Otherwise it replies, and all up to the
// reply's last byte is on the app's time and memory.
RESULT invocation_call(struct invocation *invocation, struct err *err);
// It reads no body.
RESULT invocation_describe(struct invocation *invocation, struct err *err);
// The same around other work for the app, which is `invocation->call.app`.
RESULT invocation_in_app(struct invocation *invocation, result (*work)(struct invocation *, struct err *),
                         struct err *err);

// ERR_NOT_FOUND if the app has been removed.
RESULT invocation_release(const struct invocation *invocation, struct release **out, struct err *err);
// Sets `function` from a part of the path.
RESULT invocation_decode_function(struct invocation *invocation, struct slice encoded, struct err *err);
