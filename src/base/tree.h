// An intrusive ordered set: lookups by id or name, timers and run queues. Zeroed memory is an empty tree.
// It never allocates, and every operation takes logarithmic time whatever keys an adversary picks (it is an AVL tree).
#pragma once

#include "base/slice.h"

// Nodes are ordered by `key`, then by `name`, then by when they were inserted. Set these before inserting; `name` is
// borrowed. Most trees use only one of the two.
struct tree_node {
    uint64_t key;
    struct slice name;
    struct tree_node *child[2];
    uint64_t serial;  // zero while the node is in no tree
    int height;
};

struct tree {
    struct tree_node *root;
    uint64_t inserted;
    size_t count;
};

void tree_insert(struct tree *tree, struct tree_node *node);
// Does nothing if the node is in no tree.
void tree_remove(struct tree *tree, struct tree_node *node);

// These return NULL when there is no such node.
struct tree_node *tree_find(const struct tree *tree, uint64_t key);
struct tree_node *tree_find_name(const struct tree *tree, struct slice name);
struct tree_node *tree_find_both(const struct tree *tree, uint64_t key, struct slice name);
struct tree_node *tree_first(const struct tree *tree);
struct tree_node *tree_next(const struct tree *tree, const struct tree_node *node);
// The first node whose name sorts after `name`, for a walk that waits between steps.
struct tree_node *tree_after_name(const struct tree *tree, struct slice name);

static inline bool tree_holds(const struct tree_node *node) {
    return node->serial != 0;
}

static inline void *tree_container(struct tree_node *node, size_t offset) {
    return node ? (char *)node - offset : NULL;
}

// The object around a node, or NULL for no node.
#define TREE_ENTRY_OF(node, type, member) ((type *)tree_container(node, offsetof(type, member)))
