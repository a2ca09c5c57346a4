#include "base/tree.h"

#include "unit.h"

#include <stdlib.h>

#define NODE_COUNT 200
#define KEY_COUNT 60

static int balanced_height(const struct tree_node *node) {
    if (!node) {
        return 0;
    }
    int left = balanced_height(node->child[0]);
    int right = balanced_height(node->child[1]);
    assert_in_range(abs(left - right), 0, 1);
    return 1 + (left > right ? left : right);
}

// Inserts into an array as the tree should: after all whose key is not larger.
static void model_insert(struct tree_node **model, size_t count, struct tree_node *node) {
    for (; count && model[count - 1]->key > node->key; count--) {
        model[count] = model[count - 1];
    }
    model[count] = node;
}

static void model_remove(struct tree_node **model, size_t count, const struct tree_node *node) {
    size_t to = 0;
    for (size_t from = 0; from < count; from++) {
        if (model[from] != node) {
            model[to++] = model[from];
        }
    }
    ASSERT(to + 1 == count);
}

static void expect_like_model(const struct tree *tree, struct tree_node *const *model, size_t count) {
    assert_int_equal(tree->count, count);
    uint64_t sought = unit_random(KEY_COUNT);
    const struct tree_node *first_match = NULL;
    const struct tree_node *node = tree_first(tree);
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(node, model[i]);
        first_match = !first_match && model[i]->key == sought ? model[i] : first_match;
        node = tree_next(tree, model[i]);
    }
    assert_null(node);
    assert_ptr_equal(tree_find(tree, sought), first_match);
}

TEST(tree_matches_a_sorted_array_and_stays_balanced) {
    struct tree tree = {0};
    struct tree_node nodes[NODE_COUNT] = {0};
    struct tree_node *model[NODE_COUNT] = {0};
    size_t count = 0;
    for (int round = 0; round < 5000; round++) {
        struct tree_node *node = &nodes[unit_random(NODE_COUNT)];
        if (tree_holds(node)) {
            tree_remove(&tree, node);
            model_remove(model, count--, node);
        } else {
            node->key = unit_random(KEY_COUNT);
            tree_insert(&tree, node);
            model_insert(model, count++, node);
        }
        expect_like_model(&tree, model, count);
        balanced_height(tree.root);
    }
}

TEST(tree_stays_shallow_when_keys_arrive_in_order) {
    static struct tree_node nodes[1023];
    struct tree tree = {0};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        nodes[i].key = i;
        tree_insert(&tree, &nodes[i]);
    }
    assert_int_equal(balanced_height(tree.root), 10);
}

TEST(tree_walk_by_name_goes_on_after_its_node_was_removed) {
    struct tree tree = {0};
    struct tree_node nodes[] = {{.name = SLICE("b")}, {.name = SLICE("ab")}, {.name = SLICE("a")}};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        tree_insert(&tree, &nodes[i]);
    }
    assert_ptr_equal(tree_find_name(&tree, SLICE("ab")), &nodes[1]);
    assert_ptr_equal(tree_after_name(&tree, SLICE("a")), &nodes[1]);
    tree_remove(&tree, &nodes[1]);
    tree_remove(&tree, &nodes[1]);
    assert_int_equal(tree.count, 2);
    assert_null(tree_find_name(&tree, SLICE("ab")));
    assert_ptr_equal(tree_after_name(&tree, SLICE("ab")), &nodes[0]);
    assert_null(tree_after_name(&tree, SLICE("b")));
}
