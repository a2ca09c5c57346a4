// Lists of destinations: an app's allow-list, and the private hosts that the operator has opened to a tenant.
#pragma once

#include "wire/url.h"

#define HOST_LIST_MAX 64

// Zeroed memory is an empty list, which matches nothing.
struct host_list {
    struct buf patterns;  // each in its one spelling, and ended by LF
    size_t count;
};

void host_list_free(struct host_list *list);

// Adds `host`, `*.domain` or `*`, each with an optional `:port`. ERR_MALFORMED quotes the pattern.
RESULT host_list_add_pattern(struct host_list *list, struct slice pattern, struct err *err);
// Adds `host:port`, with no wildcard.
RESULT host_list_add_exact(struct host_list *list, struct slice destination, struct err *err);

// Adds all that another list had in `patterns`.
RESULT host_list_add_all(struct host_list *list, struct slice patterns, struct err *err);

bool host_list_matches(const struct host_list *list, const struct authority *destination);
// Writes an array of strings.
void host_list_put_json(const struct host_list *list, struct buf *out);
