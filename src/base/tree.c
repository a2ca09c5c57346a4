#include "base/tree.h"

static int compare(const struct tree_node *a, const struct tree_node *b) {
    if (a->key != b->key) {
        return a->key < b->key ? -1 : 1;
    }
    int order = slice_compare(a->name, b->name);
    return order ? order : (a->serial > b->serial) - (a->serial < b->serial);
}

static int height(const struct tree_node *node) {
    return node ? node->height : 0;
}

static struct tree_node *measured(struct tree_node *node) {
    int left = height(node->child[0]);
    int right = height(node->child[1]);
    node->height = 1 + (left > right ? left : right);
    return node;
}

// Lifts the child on `side` above `node`.
static struct tree_node *rotated(struct tree_node *node, int side) {
    struct tree_node *top = node->child[side];
    ASSERT(top);
    node->child[side] = top->child[!side];
    top->child[!side] = measured(node);
    return measured(top);
}

static struct tree_node *balanced(struct tree_node *node) {
    int lean = height(node->child[1]) - height(node->child[0]);
    if (lean >= -1 && lean <= 1) {
        return measured(node);
    }
    int side = lean > 0;
    struct tree_node *tall = node->child[side];
    ASSERT(tall);
    if (height(tall->child[!side]) > height(tall->child[side])) {
        node->child[side] = rotated(tall, !side);
    }
    return rotated(node, side);
}

static struct tree_node *with(struct tree_node *root, struct tree_node *node) {
    if (!root) {
        return node;
    }
    int side = compare(node, root) > 0;
    root->child[side] = with(root->child[side], node);
    return balanced(root);
}

static struct tree_node *leftmost(struct tree_node *node) {
    while (node && node->child[0]) {
        node = node->child[0];
    }
    return node;
}

static struct tree_node *without(struct tree_node *root, struct tree_node *node) {
    ASSERT(root);
    if (root != node) {
        int side = compare(node, root) > 0;
        root->child[side] = without(root->child[side], node);
        return balanced(root);
    }
    struct tree_node *heir = leftmost(node->child[1]);
    if (!heir) {
        return node->child[0];
    }
    heir->child[1] = without(node->child[1], heir);
    heir->child[0] = node->child[0];
    return balanced(heir);
}

void tree_insert(struct tree *tree, struct tree_node *node) {
    ASSERT(!tree_holds(node));
    *node = (struct tree_node){.key = node->key, .name = node->name, .serial = ++tree->inserted, .height = 1};
    tree->root = with(tree->root, node);
    tree->count++;
}

void tree_remove(struct tree *tree, struct tree_node *node) {
    if (tree_holds(node)) {
        tree->root = without(tree->root, node);
        tree->count--;
        node->serial = 0;
    }
}

struct tree_node *tree_next(const struct tree *tree, const struct tree_node *node) {
    struct tree_node *found = NULL;
    for (struct tree_node *at = tree->root; at;) {
        bool is_later = compare(at, node) > 0;
        found = is_later ? at : found;
        at = at->child[!is_later];
    }
    return found;
}

struct tree_node *tree_find_both(const struct tree *tree, uint64_t key, struct slice name) {
    struct tree_node *found = tree_next(tree, &(struct tree_node){.key = key, .name = name});
    return found && found->key == key && slice_equal(found->name, name) ? found : NULL;
}

struct tree_node *tree_find(const struct tree *tree, uint64_t key) {
    return tree_find_both(tree, key, (struct slice){0});
}

struct tree_node *tree_find_name(const struct tree *tree, struct slice name) {
    return tree_find_both(tree, 0, name);
}

struct tree_node *tree_first(const struct tree *tree) {
    return leftmost(tree->root);
}

struct tree_node *tree_after_name(const struct tree *tree, struct slice name) {
    return tree_next(tree, &(struct tree_node){.name = name, .serial = UINT64_MAX});
}
