// One outbound TLS connection, to a server whose chain, and name or attestation, the enclave has verified.
#pragma once

#include "enclave/attest/credential.h"
#include "enclave/attest/identity.h"
#include "enclave/egress/outgoing.h"
#include "enclave/http/stream.h"
#include "enclave/memory/ledger.h"

// A larger session is not saved.
#define SESSION_MAX_BYTES (8 * KIB)

// All that two requests of one app must agree on to share a connection or a TLS session.
struct destination {
    struct authority authority;
    struct digest roots;     // zero for the operator's
    struct digest policy;    // zero for none
    struct digest identity;  // of the client certificate; zero for none
    bool may_be_private;
};

// A TLS session in DER, which takes a fraction of the memory of a parsed one. Empty if there is none.
struct session {
    struct buf der;
    uint64_t verified_ns;  // when a handshake last checked the server's certificate
};

// Start from zeroed memory. It may not be moved once open.
struct connection {
    struct http_stream stream;
    uint64_t verified_ns;
    size_t footprint_bytes;
    struct charge charge;
};

// `roots` are the operator's.
RESULT connection_init(struct slice roots, struct err *err);

// Takes steps.
RESULT destination_set_trust(struct destination *destination, const struct trust *trust, struct err *err);
bool destination_equal(const struct destination *a, const struct destination *b);
void session_free(struct session *session);

// What this end offers in a handshake. Each may be empty.
struct offer {
    struct session session;
    struct leaf leaf;
    struct credential *credential;  // held
};

void offer_free(struct offer *offer);

// Connects and shakes hands, and leaves the connection charged. It waits, until the task's
// deadline at most; the host ends the connection after `lifetime_ns`. Close it even if this fails.
RESULT connection_open(struct connection *connection, const struct destination *destination, const struct trust *trust,
                       const struct offer *offer, uint64_t lifetime_ns, struct err *err);
void connection_close(struct connection *connection);

// Makes the current task's account pay for the connection, and ends that.
RESULT connection_charge(struct connection *connection, struct err *err);
void connection_refund(struct connection *connection);

// False if the server has given us nothing to resume with.
MUST_USE bool connection_save_session(const struct connection *connection, struct session *out);
