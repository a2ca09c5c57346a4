// For libcloister's own use: a client whose server has proved nothing yet. It carries no token, its replies are small,
// and it does not wait long for them.
#pragma once

#include "client/client.h"
#include "client/transport.h"

#define CONNECTION_REPLY_MAX_BYTES (64 * KIB)
#define CONNECTION_REPLY_TIMEOUT_MS 30000

RESULT client_connect(const struct authority *server, const struct transport_options *options, struct client **out,
                      struct err *err);
// For a server that has proved itself: lifts those limits, and sends the token, if any, with every later request.
RESULT client_entrust(struct client *client, const char *token, struct err *err);

SSL *client_tls(const struct client *client);
