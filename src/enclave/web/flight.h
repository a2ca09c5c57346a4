// One outgoing request of wasi:http and its response, carried by a task of its own while the guest does other things.
#pragma once

#include "enclave/web/message.h"

enum flight_timeout {
    TIMEOUT_CONNECT,
    TIMEOUT_FIRST_BYTE,
    TIMEOUT_BETWEEN_BYTES,
    TIMEOUT_COUNT,
};

// The guest's own limits, in nanoseconds. They can only shorten the egress deadline.
struct flight_options {
    uint64_t timeouts[TIMEOUT_COUNT];
    bool has_timeout[TIMEOUT_COUNT];
};

struct flight;

// Takes `request`, even if it fails, and then `failure` says why. It takes steps. A request that is not safe to repeat
// commits the current task.
RESULT flight_start(const struct guest_call *call, struct message *request, const struct flight_options *options,
                    struct flight **out, struct web_failure *failure);

// Whether the response's head has come, or never will. The call's `events` is nudged when that changes.
bool flight_has_answer(const struct flight *flight);
// Once it has: the response, which is now the caller's, or else NULL and the failure. Call it once.
struct message *flight_take_answer(struct flight *flight, const struct web_failure **failure);

struct flight *flight_hold(struct flight *flight);
// The request is given up once nobody holds either the flight or its response's body.
void flight_drop(struct flight *flight);
