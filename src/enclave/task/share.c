#include "enclave/task/share.h"

static struct share root = {.weight = 1};
// The parent of the running leaf when it was picked. The leaf may have moved since.
static struct share *running;

struct share *share_root(void) {
    return &root;
}

void share_init(struct share *share, struct share *parent) {
    *share = (struct share){.parent = parent, .weight = 1};
}

void share_end(struct share *share) {
    ASSERT(!share->runnable.count);
    tree_remove(&share->parent->runnable, &share->node);
    if (running == share) {
        running = share->parent;
    }
}

void share_wake(struct share *leaf) {
    for (struct share *share = leaf; share->parent && !tree_holds(&share->node); share = share->parent) {
        share->node.key = max_u64(share->node.key, share->parent->level);
        tree_insert(&share->parent->runnable, &share->node);
    }
}

void share_count_waiting(struct share *leaf, enum wait_cause cause, int change) {
    for (struct share *share = leaf->parent; share; share = share->parent) {
        share->waiting[cause] += change;
    }
}

struct share *share_pick(void) {
    struct share *share = &root;
    while (share->runnable.count) {
        struct share *child = TREE_ENTRY_OF(tree_first(&share->runnable), struct share, node);
        share->level = child->node.key;
        share = child;
    }
    if (share == &root) {
        return NULL;
    }
    running = share->parent;
    tree_remove(&running->runnable, &share->node);
    return share;
}

void share_charge(struct share *leaf, uint64_t elapsed_ns) {
    if (leaf && leaf->parent == running) {
        leaf->node.key += elapsed_ns;
    }
    for (struct share *share = TAKE(running); share->parent; share = share->parent) {
        tree_remove(&share->parent->runnable, &share->node);
        share->used_ns += elapsed_ns;
        share->node.key += elapsed_ns / share->weight;
        if (share->runnable.count) {
            tree_insert(&share->parent->runnable, &share->node);
        }
    }
}
