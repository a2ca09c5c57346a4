// Core modules in memory: one copy of each, for all the apps that may share it (see compile/module.h).
//
// The pages are the runtime's. While a module is pinned, the tenants' pool is charged for it once, and it counts in
// full against each tenant that pins it. So what a tenant may hold never depends on what others run.
#pragma once

#include "enclave/compile/artifact.h"
#include "enclave/memory/ledger.h"

// The small blocks of a lease and its module.
#define LEASE_RECORD_BYTES 512

// One tenant's interest in a module, which its apps share.
struct lease;

// What `module` says may be forged. It then names another module, which nobody can load. `owner` is the space of the
// tenant, and `account` its account.
RESULT lease_take(uint64_t owner, struct account *account, const struct artifact_module *module,
                  enum stack_class stack_class, struct lease **out, struct err *err);
// The module is wiped when its last lease goes.
void lease_drop(struct lease *lease);

size_t lease_cost_bytes(const struct lease *lease);
// Keeps the module from being evicted, until lease_unpin. False if an account refuses. It never waits.
MUST_USE bool lease_pin(struct lease *lease);
void lease_unpin(struct lease *lease);

// NULL while it is not loaded.
const struct core_module *lease_module(const struct lease *lease);
// Loads a pinned module, or waits for whoever is loading it. The arguments are as for artifact_read_module, and the
// caller's own, so nobody depends on another tenant's files.
RESULT lease_load(struct lease *lease, const struct artifact *artifact, const struct artifact_module *module,
                  struct err *err);

struct resident_counts {
    uint64_t loads;
    uint64_t modules;
    uint64_t bytes;
};
struct resident_counts resident_counts(void);
