// Where in a call's arguments a value lies, for error messages. Each step lives on the stack and links to its parent.
#pragma once

#include "base/err.h"
#include "base/slice.h"

struct json_path {
    const struct json_path *parent;  // NULL for a parameter
    struct slice name;               // of a parameter, field or case; empty for an element
    size_t index;                    // of an element
};

// Fails with ERR_MALFORMED and a message such as "param 'order.items[2].sku': " and the cause. A long path is cut, so
// that the cause is not.
RESULT json_path_refuse(const struct json_path *path, struct err *err, const char *format, ...) PRINTF(3, 4);
