#include "base/list.h"

void list_insert(struct list *list, struct list_node *position, struct list_node *node) {
    ASSERT(!node->owner);
    *node = (struct list_node){.next = position, .previous = position ? position->previous : list->last, .owner = list};
    *(node->previous ? &node->previous->next : &list->first) = node;
    *(node->next ? &node->next->previous : &list->last) = node;
    list->count++;
}

void list_remove(struct list_node *node) {
    struct list *list = node->owner;
    if (!list) {
        return;
    }
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    list->count--;
    *node = (struct list_node){0};
}
