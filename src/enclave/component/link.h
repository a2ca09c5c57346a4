// Matches a component's imports with the host's tables, by the rules in imports.h.
#pragma once

#include "enclave/component/plan.h"

// Sets `host` in each imported resource and function, in steps.
RESULT link_imports(struct component *component, const struct host_imports *imports, struct err *err);

// Whether two names, such as "wasi:io/poll@0.2.0", are of one interface and have compatible versions or none.
bool link_names_match(struct slice a, struct slice b);
