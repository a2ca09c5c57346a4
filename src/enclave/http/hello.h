// The server's side of a handshake, in which the name in the ClientHello decides the leaf.
#pragma once

#include "enclave/attest/binding.h"
#include "enclave/attest/credential.h"
#include "enclave/attest/identity.h"
#include "enclave/net/tls.h"

// A client's certificates are parsed in one step, before anything is known about it.
#define HELLO_CLIENT_CERTIFICATES_MAX_BYTES (8 * KIB)

struct welcome {
    struct leaf leaf;
    bool asks_for_certificate;
    struct credential *credential;  // held, and shown instead of a leaf, or NULL
};

// Fills in `out`, which starts zeroed, and may join `binding` to a cohort. `server_name` is in lower case, and empty if
// the client sent none. It may take steps.
typedef result hello_chooser(struct slice server_name, struct binding *binding, struct welcome *out, struct err *err);

// Call it after identity_init.
RESULT hello_init(hello_chooser *choose, struct err *err);
// As tls_new.
RESULT hello_begin(struct socket *socket, SSL **out, struct err *err);
// As tls_handshake, but it may take steps, though none after it has looked for input.
RESULT hello_continue(SSL *tls, struct binding *binding, enum tls_progress *progress, struct err *err);
