// The host's connections. Every outbound one leads to the upstream, which answers a request with its target and body.
#pragma once

#include "endpoint.h"

struct link;

// A client's connection. It lasts until link_leave.
struct link *link_open(void);
struct endpoint *link_endpoint(struct link *link);
// Whether the client will get no more bytes.
bool link_is_over(const struct link *link);
// The link may not be used again.
void link_leave(struct link *link, enum abi_status how);

// False if the message is not about a connection.
bool network_serve(const struct abi_message *message, struct slice payload);
// Whether the enclave has yet to close any inbound connection.
bool network_has_clients(void);
// True if anything happened.
bool network_run(void);
