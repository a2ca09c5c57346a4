// The short list of an app's functions that describes it to its owner.
#pragma once

#include "enclave/component/component.h"

// Appends [{"name","param_count","result_count"}] to `out`, in steps.
RESULT json_exports(const struct component *component, struct buf *out, struct err *err);
