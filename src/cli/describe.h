// Parts of the server's replies, in words for a person.
#pragma once

#include "base/buf.h"
#include "cli/kit/units.h"
#include "client/document.h"

struct quantity_text describe_quantity(enum quantity quantity, struct json_object *object, const char *key);
// A line with a label, of those that follow a command's first line.
void describe_label(struct buf *out, const char *label);
// An array's strings, or its objects' names, with commas between. `none` stands for an empty array.
void describe_list(struct buf *out, struct json_object *array, const char *none);
// What an app, or a tenant's limits, say about time, calls and connections: a line each.
void describe_call_limits(struct buf *out, struct json_object *limits);
