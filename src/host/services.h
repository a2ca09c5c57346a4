// One life of the serving enclave, with all that serves it: its network, its disk, its quotes and its compilers.
// Nothing here outlasts it, so an enclave that follows a crash finds what it would at any start.
#pragma once

#include "host/compilers.h"
#include "host/datagrams.h"
#include "host/pages.h"
#include "host/proxy.h"
#include "host/quoter.h"
#include "host/settings.h"

struct services_events {
    void (*on_ready)(void *owner, struct proxy *proxy);
    // The operator has asked the enclave for the server to stop.
    void (*on_stop_request)(void *owner);
    // The proxy is about to go. Comes once, even if the start fails.
    void (*on_end)(void *owner);
};

// Set the first group, and zero the rest.
struct services {
    uv_loop_t *loop;
    const struct serve_options *options;
    const struct enclave_command *command;
    const struct settings *settings;
    int blobs_fd;
    const struct services_events *events;
    void *owner;

    struct resolver *resolver;
    struct instance *enclave;
    struct proxy *proxy;
    struct compilers *compilers;
    struct pages *pages;
    struct datagrams datagrams;
    struct quoter *quoter;

    bool is_ready;
    bool is_drained;  // the enclave has closed its last client's connection
    bool is_stopping;
    struct err failure;
};

// Runs the loop until the enclave and its compilers have exited, and the last of their writes is done. Fails unless
// that was asked for.
RESULT services_run(struct services *services, struct err *err);

// These do nothing unless an enclave runs.
//
// Stops once every request under way has been answered, and the sockets have taken the answers.
void services_drain(struct services *services);
void services_stop(struct services *services);
// Does not wait for an enclave that is too busy to notice. That loses nothing which it has acknowledged.
void services_kill(struct services *services);
