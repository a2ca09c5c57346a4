// A blocking TLS 1.3 stream. It raises no SIGPIPE.
// A network that fails is ERR_CLOSED, and a server that cannot be verified is ERR_TLS.
#pragma once

#include "client/cancel.h"
#include "wire/url.h"

#include <openssl/types.h>

// For each of the server's addresses, and then for each step of the handshake.
#define TRANSPORT_CONNECT_TIMEOUT_MS 10000
#define TRANSPORT_WAIT_FOREVER (-1)

struct transport;

struct transport_options {
    const char *sni;  // NULL for none
    // Without this, the caller must attest the server before it sends anything of value.
    bool checks_certificate;
    const char *ca_path;          // the only certificates to trust, or NULL for the system's
    const struct cancel *cancel;  // NULL, or what makes every wait fail while it is raised
};

RESULT transport_open(const struct authority *server, const struct transport_options *options, struct transport **out,
                      struct err *err);
void transport_close(struct transport *transport);
SSL *transport_tls(const struct transport *transport);

RESULT transport_send(struct transport *transport, struct slice bytes, struct err *err);
// Gives the next bytes, which last until the next call, or none if the server is silent for `timeout_ms`.
RESULT transport_receive(struct transport *transport, int timeout_ms, struct slice *out, struct err *err);
