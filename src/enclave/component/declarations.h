// The flattener's handling of types, and of the imports that they describe.
#pragma once

#include "enclave/component/scope.h"

// Reads a definition of any kind of type, and adds it to the scope.
RESULT declare_type(struct scope *scope, struct binary *in, struct err *err);

// What an import or an export is said to be.
struct description {
    enum sort sort;
    struct symbol *type;  // NULL for a resource that is new here
};
RESULT read_description(const struct scope *scope, struct binary *in, struct description *out, struct err *err);

// Makes a symbol for something that the host is to provide, and puts its functions and resources in the plan.
RESULT declare_host_import(struct scope *scope, struct slice interface, struct slice name,
                           struct description description, struct symbol **out, struct err *err);

// Starts the plan's entry for a function of the given type, up to and including its core item.
RESULT plan_begin_function(struct flattener *flattener, const struct symbol *type, uint32_t item, uint32_t *index,
                           struct err *err);
