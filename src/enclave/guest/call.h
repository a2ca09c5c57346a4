// What host functions know about the call that they serve.
#pragma once

struct app_data;
struct egress;
struct guest_output;

struct guest_call {
    struct guest_output *output;  // the app's
    struct egress *egress;        // the app's outbound policy and connections
    const struct app_data *data;  // the app's part of the store
};
