// Who runs next. Shares form a tree (root, tenants, apps) with tasks as its leaves. At each level the runnable child
// that has had the least time for its weight goes first, so a tenant's share does not grow with its apps or requests.
// A child that wakes starts level with the least-served of its siblings: it runs next, but has saved nothing up.
#pragma once

#include "base/tree.h"
#include "enclave/task/wait_cause.h"

struct share {
    struct share *parent;
    unsigned weight;
    uint64_t used_ns;
    struct tree_node node;  // in the parent's `runnable`; the key is weighted time
    struct tree runnable;
    uint64_t level;                      // the key of the child that ran last
    uint32_t waiting[WAIT_CAUSE_COUNT];  // the tasks anywhere below it
};

struct share *share_root(void);
void share_init(struct share *share, struct share *parent);
// Call before freeing a share, which must have no tasks left.
void share_end(struct share *share);

// For the scheduler. A leaf is a share without children.
void share_wake(struct share *leaf);
// Adds 1 or -1 to the count of each share above the leaf.
void share_count_waiting(struct share *leaf, enum wait_cause cause, int change);
// Takes the leaf that should run, or NULL. share_charge must follow.
struct share *share_pick(void);
// Charges the time to all that was above the leaf when it was picked, and to the leaf itself unless it is NULL.
void share_charge(struct share *leaf, uint64_t elapsed_ns);
