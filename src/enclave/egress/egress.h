// One version of an app's way out: where it may connect, and the connections and TLS sessions that it may reuse.
#pragma once

#include "base/list.h"
#include "enclave/egress/host_list.h"
#include "enclave/memory/arena.h"
#include "wire/url.h"

struct claims;
struct credential;
struct egress;

struct client_cert {
    struct authority destination;  // port 0 stands for every port that has no certificate of its own
    struct credential *credential;
    struct list_node node;
};

// What these point to must outlive the egress, and may change at any time.
struct egress_policy {
    const struct host_list *allowed;        // NULL allows every host
    const struct host_list *private_hosts;  // the tenant's
    const uint64_t *connections_max;
    const uint64_t *deadline_ms;  // for each fetch, or NULL for the server's
    const struct claims *claims;  // of the leaf that it shows to attested servers, or NULL for none
};

// `roots` are the operator's, as for roots_of_operator. `deadline_ns` is the server's for a fetch. Call it once, before
// lockdown.
RESULT egress_init(struct slice roots, uint64_t deadline_ns, struct err *err);
// Idle connections and saved sessions, for arena_add_cache.
extern struct arena_cache egress_idle_cache;

// Small, since every deployed app has one. A fetch is charged to the account of the task that makes it.
RESULT egress_new(struct egress_policy policy, struct egress **out, struct err *err);
// The dependency set among its claims, if any. It is valid until the caller next waits or takes a step.
struct slice egress_dependencies(const struct egress *egress);
// Closes idle connections. No fetch may be under way. It never waits.
void egress_free(struct egress *egress);

// Has it present these, which must outlive every fetch. They are not for servers that must attest.
void egress_use_client_certs(struct egress *egress, const struct list *certs);
// Call it when that list has changed. Connections and sessions that were made with another certificate than would be
// presented now are dropped: the idle ones at once, and the others as their transfers end.
void egress_forget_changed(const struct list *certs);
