// wasi:keyvalue, on the app's buckets. wit/keyvalue/ has the interfaces.
#pragma once

#include "enclave/component/imports.h"

extern const struct host_interface wasi_keyvalue_store;
extern const struct host_interface wasi_keyvalue_atomics;
extern const struct host_interface wasi_keyvalue_batch;
