// Writes arguments that come in order, each as {"type":TAG,"value":V}, straight into the guest. This is the form of
// Enclave OS's wasm_call, which docs/enclave-os-clients.md describes. Each byte is read twice more for each value
// around it.
#pragma once

#include "enclave/component/value.h"
#include "enclave/json/lookup.h"

// `given` is an array, or absent. Otherwise as json_lower_arguments.
RESULT json_lower_tagged(struct lookup given, struct place arguments, struct err *err);
