// Opens an outbound TCP connection to a name. Its addresses are tried in turn: the next one starts when the last has
// failed or is slow, and the first to connect wins (RFC 8305).
#pragma once

#include "host/resolver.h"

#define DIAL_NEXT_ADDRESS_MS 250

struct dial;

struct dial_request {
    struct slice name;
    uint16_t port;
    // Otherwise only public addresses are tried. What is checked is what gets connected to, so DNS cannot swap it.
    bool allows_private;
    // Called once, never before dial_start returns, and the dial is then gone. With ABI_OK the owner gets a
    // non-blocking socket.
    void (*on_done)(void *owner, enum abi_status status, int fd);
    void *owner;
};

// NULL without memory. There is no time limit: the owner cancels.
struct dial *dial_start(uv_loop_t *loop, struct resolver *resolver, const struct dial_request *request);
void dial_cancel(struct dial *dial);
