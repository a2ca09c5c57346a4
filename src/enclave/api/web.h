// Requests for apps that export wasi:http/incoming-handler.
#pragma once

#include "enclave/api/request.h"

// The app of that kind whose host name the client gave in its handshake, or in its Host header. NULL if there is none.
struct app *web_app_of_connection(const struct exchange *exchange);
struct app *web_app_of_host_header(const struct exchange *exchange);

// Both are as the handlers of handlers.h. The second is for /apps/APP/.
RESULT web_serve_at_host(struct api_request *request, struct app *app, struct err *err);
RESULT web_serve_at_prefix(struct api_request *request, struct err *err);
