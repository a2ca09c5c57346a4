// Carries TCP streams, which are all TLS records, between sockets and the enclave, as abi/messages.h lays down.
// It never blocks. Short records are gathered until the end of the loop's turn, and share one write. Beyond that, a
// connection holds a buffer only while its socket takes less than the enclave sends.
//
// Once a write has failed, what the enclave sends is dropped and reported as written, while reading goes on. So the
// enclave never waits for a window that cannot open, and still gets a reply that the peer sent before it hung up.
#pragma once

#include "host/instance.h"
#include "host/resolver.h"

struct proxy;

struct proxy_options {
    bool allows_private_egress;
    bool logs_connections;  // those of clients
};

// NULL without memory.
struct proxy *proxy_new(struct instance *enclave, struct resolver *resolver, struct proxy_options options);
// Writes what was gathered, and drops every connection without telling the enclave.
void proxy_free(struct proxy *proxy);

// Takes over a client's non-blocking socket.
void proxy_accept(struct proxy *proxy, int fd, const struct address *client);
size_t proxy_connection_count(const struct proxy *proxy);
// Whether bytes for some client still wait for its socket.
bool proxy_owes_clients(struct proxy *proxy);

// Acts on a message about a connection. False for a message of any other kind.
bool proxy_serve(struct proxy *proxy, const struct abi_message *message, struct slice payload);
// Call at the end of each turn. Writes what was gathered, and gives the connections that found the ring full one read
// each, in order. Returns whether some still wait.
bool proxy_resume(struct proxy *proxy);
