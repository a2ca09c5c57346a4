// The client's side of RA-TLS version 2, on a new connection that has carried nothing of the app's yet.
#pragma once

#include "enclave/egress/connection.h"
#include "enclave/egress/egress.h"

// Checks the server against the request's policy, and presents our own quote if the server asks for it. Attestation
// servers are reached through `egress`. It waits, until the task's deadline at most.
RESULT attesting_run(struct connection *connection, struct egress *egress, const struct outgoing *request,
                     struct err *err);
