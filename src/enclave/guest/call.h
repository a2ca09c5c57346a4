// What host functions know about the call that they serve.
#pragma once

#include "base/buf.h"

struct app;
struct app_data;
struct attested_caller;
struct binding;
struct caller;
struct egress;
struct files_user;
struct guest_output;
struct nudge;
struct task_group;
struct guest_usage;
struct release;

struct guest_call {
    const struct app *app;
    const struct release *release;   // that the call runs on
    struct guest_output *output;     // the app's
    struct buf unfinished_lines[2];  // see console.h
    struct guest_usage *usage;       // the app's
    struct egress *egress;           // the app's outbound policy and connections
    const struct app_data *data;     // the app's part of the store
    struct files_user *files;
    const struct caller *caller;                    // unknown if the function is public
    struct binding *binding;                        // of its connection; may be NULL
    const struct attested_caller *attested_caller;  // what its connection has proved; may be NULL
    struct buf keys;                                // for keys.h, and freed when the call ends
    struct nudge *events;                           // wakes the guest to look at its pollables again
    struct task_group *fetches;                     // under way; dropping their handles ends them
    bool has_secrets;                               // it may read the app's
    struct slice config;                            // the release's plain settings, for record_take
};
