// Serves ABI_DATAGRAM: sends one UDP datagram to a name, and completes with the first reply. The name's addresses are
// tried in turn, as in dial.h.
#pragma once

#include "base/list.h"
#include "host/instance.h"
#include "host/resolver.h"

// Set the first two, and zero the rest.
struct datagrams {
    struct instance *enclave;
    struct resolver *resolver;
    struct list exchanges;
};

// False if the message is of another kind.
bool datagrams_serve(struct datagrams *datagrams, const struct abi_message *message, struct slice payload);
// Drops all that is under way, without completing it. Finishes on the loop.
void datagrams_cancel_all(struct datagrams *datagrams);
