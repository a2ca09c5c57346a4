// The client certificates that an app presents to the servers it connects to. They are stored, and kept in
// app->client_certs for its egress.
#pragma once

#include "enclave/apps/app.h"
#include "enclave/attest/credential.h"

#define CLIENT_CERTS_MAX 16

// The caller holds the tenant's lock for these two. `destination` is HOST or HOST:PORT. `credential` is held.
RESULT client_certs_set(struct app *app, struct slice destination, struct credential *credential, bool *has_replaced,
                        struct err *err);
RESULT client_certs_remove(struct app *app, struct slice destination, struct err *err);

// Its destination's one spelling, which has the port even if that is the default one.
void client_cert_put_destination(const struct client_cert *cert, struct buf *out);

// For catalog.c and app.c.
RESULT client_certs_load(struct app *app, struct err *err);
void client_certs_free(struct app *app);
