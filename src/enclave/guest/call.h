// What host functions know about the call that they serve.
#pragma once

struct egress;
struct guest_output;

struct guest_call {
    struct guest_output *output;  // the app's
    struct egress *egress;        // the app's outbound policy and connections
};
