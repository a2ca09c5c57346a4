// The names of tenants and apps. They are safe to put in a path, a host name, a header or a message.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#define NAME_MAX_BYTES 63

struct name {
    char text[NAME_MAX_BYTES + 1];
};

// `kind` is for the error, such as "an app".
RESULT name_parse(struct slice text, const char *kind, struct name *out, struct err *err);

static inline struct slice name_slice(const struct name *name) {
    return slice_from_text(name->text);
}
