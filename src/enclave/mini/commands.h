// The commands of POST /data. Each writes its reply to request->reply.
#pragma once

#include "enclave/api/invocation.h"

// A command that manages apps. It runs as request->tenant, or with a monitoring token as nobody.
struct order {
    struct api_request *request;
    struct lookup fields;  // in `body`
    struct buf body;       // may be freed once `fields` has been read
};

RESULT mini_load(struct order *order, struct err *err);
RESULT mini_unload(struct order *order, struct err *err);
RESULT mini_list(struct order *order, struct err *err);
RESULT mini_freeze(struct order *order, struct err *err);
RESULT mini_set_dependencies(struct order *order, struct err *err);

// Gives the member `dependencies`, decoded and in order. `out` starts zeroed.
RESULT mini_read_dependencies(struct lookup fields, struct buf *out, struct err *err);

// Writes Enclave OS's description of an app, which may be gone when this returns.
RESULT mini_write_info(const struct app *app, struct buf *out, struct err *err);

// A command for one app, under that app's rule. `invocation` has its request, app and token. These reply as
// invocation_call does.
RESULT mini_call_tagged(struct invocation *invocation, struct err *err);
RESULT mini_call_named(struct invocation *invocation, struct err *err);
RESULT mini_schema(struct invocation *invocation, struct err *err);
RESULT mini_manifest(struct invocation *invocation, struct err *err);
// `invocation->arguments` is the command.
RESULT mini_roles(struct invocation *invocation, struct err *err);

// Gives the name of the app that the connection was attested for, or else of the server's only app.
RESULT mini_only_app(const struct api_request *request, struct name *out, struct err *err);
// Fails with 401 if the request has what claims to be a token of the platform's provider, and is none.
RESULT mini_check_platform_token(struct api_request *request, struct err *err);
// The token in the head that may be meant for an app's rule.
struct slice mini_app_token(const struct api_request *request);
// Writes {"status":STATUS,"name":NAME and leaves it open.
void mini_open_reply(struct buf *out, const char *status, struct slice name);
