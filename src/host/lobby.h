// Where a load balancer's connections wait until their PROXY header has come. The enclave never sees that header.
#pragma once

#include "base/list.h"
#include "host/address.h"

#include <uv.h>

// Set all but `arrivals`.
struct lobby {
    uv_loop_t *loop;
    uint64_t timeout_ms;
    // Takes over the socket, from which exactly the header has been read.
    void (*on_admitted)(void *owner, int fd, const struct address *client);
    void *owner;
    struct list arrivals;
};

// Takes over a non-blocking socket.
void lobby_enter(struct lobby *lobby, int fd, const struct address *balancer);
// Closes all that wait.
void lobby_clear(struct lobby *lobby);
