// Tenants, as they are in memory: the owners of apps, and the unit of keys, time and memory. registry.h stores them.
#pragma once

#include "enclave/compile/lane.h"
#include "enclave/egress/host_list.h"
#include "enclave/memory/ledger.h"
#include "enclave/store/store.h"
#include "enclave/task/lock.h"
#include "enclave/task/share.h"
#include "enclave/tenants/limits.h"
#include "enclave/tenants/name.h"

#define TENANTS_MAX 1024
#define OPERATOR_NAME "operator"

// All that the operator decides about a tenant.
struct tenant_terms {
    struct limits limits;
    struct host_list private_hosts;
    bool is_suspended;
};

void tenant_terms_free(struct tenant_terms *terms);
RESULT tenant_terms_copy(const struct tenant_terms *terms, struct tenant_terms *out, struct err *err);

struct tenant {
    struct name name;
    struct digest id;  // the hash of its token
    uint64_t space;    // of its store. It is new each time that the tenant is added.
    struct tenant_terms terms;

    // A tenant gets its key with its first request. From then on it is open, or `closure` says why not.
    bool has_state;
    struct store *store;
    struct err *closure;
    bool is_removed;
    struct lock changing;  // held while its state is opened, and while the record of an app changes

    struct share share;
    struct account account;
    struct account inbox;  // a part of `account`, for requests that have not been admitted yet
    struct compile_queue compiles;
    struct compile_queue pattern_compiles;
    struct lock compiling_patterns;
    uint64_t busy_in_period;  // see crowd.h
    uint64_t calls;
    size_t running_calls;
    size_t running_searches;
    size_t running_requests;  // that carry its token
    struct tree apps;         // by name
    struct tree_node by_name;
    struct tree_node by_id;
    size_t references;
};

// The tenant is not listed yet, and the caller holds it.
RESULT tenant_new(const struct name *name, const struct digest *id, uint64_t space, struct tenant **out,
                  struct err *err);
void tenant_list(struct tenant *tenant);
void tenant_unlist(struct tenant *tenant);
size_t tenant_count(void);
// Swaps `terms` with the tenant's.
void tenant_swap_terms(struct tenant *tenant, struct tenant_terms *terms);
// Call it when `store` has been set.
void tenant_apply_terms(struct tenant *tenant);

struct tenant *tenant_hold(struct tenant *tenant);
// A task must have left the tenant's scope first.
void tenant_drop(struct tenant *tenant);
DEFINE_FREEP(struct tenant, tenant_drop)

// These give NULL if there is none. The tenant stays valid until the caller next waits or takes a step.
struct tenant *tenant_with_name(struct slice name);
struct tenant *tenant_with_id(const struct digest *id);
// The first tenant whose name sorts after `name`.
struct tenant *tenant_after(struct slice name);

// The same, with ERR_NOT_FOUND and ERR_UNAUTHENTICATED in turn.
RESULT tenant_find(struct slice name, struct tenant **out, struct err *err);
RESULT tenant_authenticate(struct slice token, struct tenant **out, struct err *err);

bool tenant_is_operator(const struct tenant *tenant);
// Fails, saying what can be done about it, if the tenant is removed, suspended, locked or damaged.
RESULT tenant_check_active(const struct tenant *tenant, struct err *err);
// "new", "open", "locked" or "damaged".
const char *tenant_state_name(const struct tenant *tenant);
