// TLS on a socket, by OpenSSL. Nothing here waits or takes steps: each call does a bounded piece of work, counts it
// with task_spend, and says whether it got anywhere. Callers take a step between calls, and socket_wait when it did
// not.
#pragma once

#include "base/buf.h"
#include "enclave/net/socket.h"
#include "wire/url.h"

#include <openssl/ssl.h>

#define TLS_RECORD_BYTES (16 * KIB)
// What an open connection holds in small blocks and buffered input, as charged to a tenant.
#define TLS_CONNECTION_BYTES (32 * KIB)
// A certificate made of tiny fields parses into this many times its size, in small blocks that the runtime pays for.
#define TLS_CERTIFICATE_GROWTH 24

// Part of the message of an ERR_TLS that is about the peer's certificate.
#define TLS_NOT_TRUSTED "the certificate is not trusted"

enum tls_progress {
    TLS_DONE,     // the handshake is complete, or bytes were read or written
    TLS_AGAIN,    // something was done; call again
    TLS_BLOCKED,  // wait for the socket
    TLS_CLOSED,   // reading only: the peer sent close_notify, so nothing has been cut off
};

// A context with the settings that both directions share.
RESULT tls_context_new(const SSL_METHOD *method, SSL_CTX **out, struct err *err);
// The socket must outlive it. Free it with SSL_free.
RESULT tls_new(SSL_CTX *context, struct socket *socket, SSL **out, struct err *err);
// For a client: asks for this host, and accepts only a certificate that names it.
RESULT tls_expect_server(SSL *tls, const struct authority *server, struct err *err);

// These fail with ERR_TLS if the peer breaks the protocol or is not trusted, with ERR_TIMEOUT if the host's deadline
// ended the stream, and with ERR_CLOSED if it ended otherwise without close_notify.
RESULT tls_handshake(SSL *tls, enum tls_progress *progress, struct err *err);
// Replaces the contents of `out` with up to one record.
RESULT tls_read(SSL *tls, struct buf *out, enum tls_progress *progress, struct err *err);
// Takes up to one record from `bytes`.
RESULT tls_write(SSL *tls, struct slice *bytes, enum tls_progress *progress, struct err *err);
// Whether tls_read has anything to work on.
bool tls_has_input(SSL *tls);
// Sends close_notify, unless a record is still half written or the peer has closed the connection in good order.
void tls_close(SSL *tls);
