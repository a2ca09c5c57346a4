// An intrusive, doubly linked list. Zeroed memory is an empty list, or an unlinked node.
#pragma once

#include "base/defs.h"

struct list;

struct list_node {
    struct list_node *next;
    struct list_node *previous;
    struct list *owner;
};

struct list {
    struct list_node *first;
    struct list_node *last;
    size_t count;
};

// Links `node`, which must be unlinked, before `position`, or at the end if that is NULL.
void list_insert(struct list *list, struct list_node *position, struct list_node *node);
// Unlinks the node from whichever list holds it, if any.
void list_remove(struct list_node *node);

static inline void list_push(struct list *list, struct list_node *node) {
    list_insert(list, NULL, node);
}

// The object around a node, or NULL for no node.
#define LIST_ENTRY_OF(node, type, member) ((node) ? CONTAINER_OF(node, type, member) : NULL)
#define LIST_HEAD_OF(list, type, member) LIST_ENTRY_OF((list)->first, type, member)

// Visits each object. The body may unlink or free `item`, but no other.
#define LIST_EACH(item, list, type, member)                                                                            \
    for (type *item = LIST_HEAD_OF(list, type, member), *item##_next = NULL;                                           \
         (item) && (item##_next = LIST_ENTRY_OF((item)->member.next, type, member), true); (item) = item##_next)
