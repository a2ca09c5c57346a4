// Tenants: the owners of apps, and the unit in which time and memory are shared.
#pragma once

#include "enclave/apps/limits.h"
#include "enclave/apps/name.h"
#include "enclave/compile/lane.h"
#include "enclave/egress/host_list.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/share.h"

#define TENANTS_MAX 1024

struct tenant {
    struct name name;
    struct digest id;  // the hash of its token
    struct limits limits;
    struct host_list private_hosts;

    struct share share;
    struct account account;
    struct account inbox;  // a part of `account`, for requests that have not been admitted yet
    struct compile_queue compiles;
    size_t running_calls;
    size_t running_requests;  // that carry its token
    struct tree apps;         // by name
    struct tree_node by_name;
    struct tree_node by_id;
};

// Makes the operator's own tenant.
RESULT tenants_init(struct slice admin_token, struct err *err);

// Adding the same tenant again changes nothing. ERR_CONFLICT if the name or the id belongs to another.
RESULT tenant_add(const struct name *name, const struct digest *id, struct tenant **out, struct err *err);
// Call it after changing `limits`.
void tenant_apply_limits(struct tenant *tenant);

// ERR_NOT_FOUND and ERR_UNAUTHENTICATED, in turn.
RESULT tenant_find(struct slice name, struct tenant **out, struct err *err);
RESULT tenant_authenticate(struct slice token, struct tenant **out, struct err *err);
bool tenant_is_operator(const struct tenant *tenant);
// The first tenant whose name sorts after `name`, or NULL.
struct tenant *tenant_after(struct slice name);
