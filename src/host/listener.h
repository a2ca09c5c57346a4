// The listening socket. When descriptors run short, clients wait in the kernel's queue until some come free.
#pragma once

#include "host/address.h"
#include "host/proxy.h"

// No client is accepted while connections hold this share of the descriptor limit. The rest is for what accepted
// clients need: outbound connections, blobs and compilers.
#define LISTENER_DESCRIPTOR_PERCENT 75

struct listener;

struct listener_options {
    struct address address;
    const char *option;  // that gave the address, for errors
    // If not zero, each connection must start with a PROXY header within this time.
    uint64_t proxy_header_ms;
};

// Binds and listens, so that a port in use is known early.
RESULT listener_new(uv_loop_t *loop, const struct listener_options *options, struct listener **out, struct err *err);
// Finishes on the loop.
void listener_free(struct listener *listener);

// With the port that the system picked.
struct address listener_address(const struct listener *listener);
// Hands clients to the proxy from now on.
void listener_start(struct listener *listener, struct proxy *proxy);
// Leaves clients in the kernel's queue until the next start. It then does not keep the loop running.
void listener_stop(struct listener *listener);
