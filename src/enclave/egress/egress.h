// One version of an app's way out: where it may connect, and the connections and TLS sessions that it may reuse.
#pragma once

#include "enclave/egress/host_list.h"
#include "enclave/memory/arena.h"

struct claims;
struct egress;

// What these point to must outlive the egress, and may change at any time.
struct egress_policy {
    const struct host_list *allowed;        // NULL allows every host
    const struct host_list *private_hosts;  // the tenant's
    const uint64_t *connections_max;
    const struct claims *claims;  // of the leaf that it shows to attested servers, or NULL for none
};

// `roots` are the operator's, as for roots_of_operator. `deadline_ns` bounds each fetch. Call it once, before lockdown.
RESULT egress_init(struct slice roots, uint64_t deadline_ns, struct err *err);
// Idle connections and saved sessions, for arena_add_cache.
extern struct arena_cache egress_idle_cache;

// Small, since every deployed app has one. A fetch is charged to the account of the task that makes it.
RESULT egress_new(struct egress_policy policy, struct egress **out, struct err *err);
// Closes idle connections. No fetch may be under way. It never waits.
void egress_free(struct egress *egress);
