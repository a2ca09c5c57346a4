// A call that a user can copy and run, made from an app's schema.
#pragma once

#include "base/buf.h"
#include "client/document.h"

// Adds the name of the schema's first function, and JSON with a value of the right type for each parameter, each as a
// shell word after a space. False, adding nothing, if the schema has no function.
bool sample_call_put(struct buf *out, struct json_object *schema);
