// The host's answers to requests. Each is carried out as it comes, and completed when the host pleases.
#pragma once

#include "world.h"

// False if the message is no request.
bool requests_serve(const struct abi_message *message, struct slice payload);
// Sends the completions that are due.
void requests_complete(void);
bool requests_are_pending(void);
