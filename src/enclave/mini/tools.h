// Describes an app's functions as tools of the Model Context Protocol, each with a JSON Schema for its arguments.
#pragma once

#include "enclave/json/description.h"

// Appends [{"name","description",SCHEMA_KEY}] to `out`. It takes steps and fails as json_schema_reply does.
RESULT json_tools(const struct component *component, const struct description *about, const char *schema_key,
                  struct buf *out, struct err *err);
