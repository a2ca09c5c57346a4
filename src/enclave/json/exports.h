// The short list of an app's functions that describes it to its owner.
#pragma once

#include "enclave/component/component.h"
#include "enclave/json/writer.h"

// Appends [{"name","param_count","result_count"}] to `out`, in steps.
RESULT json_exports(const struct component *component, struct buf *out, struct err *err);
// Writes the member "name", with the interface in front if there is one.
RESULT json_export_name(const struct json_writer *writer, const struct component_export *function, struct err *err);
