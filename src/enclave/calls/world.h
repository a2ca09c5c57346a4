// Everything that a guest may import.
#pragma once

#include "enclave/component/imports.h"

// The context of its functions is a struct guest_call.
extern const struct host_imports guest_world;
