// wasi:config, on the app's secrets and plain settings. wit/config/ has the interface.
#pragma once

#include "enclave/component/imports.h"

struct guest_call;

extern const struct host_interface wasi_config_store;
extern const struct host_interface wasi_config_store_draft;

// Writes all that the call may read as a list<tuple<string, string>>. It waits, and runs the guest.
RESULT config_place_all(const struct guest_call *guest, struct place place, struct err *err);
