// Clients' connections. One that is idle, shaking hands or still sending its head has no task and no stack, and may be
// dropped when memory is short. A task takes it up whenever there is something to do.
#pragma once

#include "enclave/http/exchange.h"
#include "enclave/http/hello.h"
#include "enclave/memory/arena.h"

// How long a connection may be idle, as a multiple of the patience.
#define SERVER_IDLE_FACTOR 30

struct server_options {
    uint64_t patience_ns;  // for a handshake, for a head, and for a stalled body or reply
    hello_chooser *choose;
    // These reply. The task is cancelled if the client goes away meanwhile.
    void (*handle)(struct exchange *exchange);
    void (*refuse)(struct exchange *exchange, const struct err *cause);
};

// Call it after identity_init.
RESULT server_init(struct server_options options, struct err *err);
// For the loop, on ABI_ACCEPTED.
RESULT server_accept(uint64_t id, struct err *err);
// For the loop, on ABI_DRAIN. Closes idle connections, lets the others finish one request, and sends ABI_DRAINED.
void server_drain(void);

// Connections without a task, for arena_add_cache: the slow ones go first, then those that have been idle longest.
extern struct arena_cache server_connection_cache;
