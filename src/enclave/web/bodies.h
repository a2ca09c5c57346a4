// wasi:http's bodies: the guest's end of a pipe, with its streams and pollables.
#pragma once

#include "enclave/web/pipe.h"

// Gives the guest an own<incoming-body> that reads from the pipe.
RESULT bodies_place_incoming(struct place place, struct pipe *pipe, const struct guest_call *call, struct err *err);

// What the guest has said of a body that it is to write.
struct body_terms {
    bool is_response;
    bool has_length;
    uint64_t length;
};

// Gives the guest an own<outgoing-body> that writes to the pipe.
RESULT bodies_place_outgoing(struct place place, struct pipe *pipe, struct body_terms terms,
                             const struct guest_call *call, struct err *err);
