// cloister:attestation/caller, as in wit/attestation/caller.wit.
#pragma once

#include "enclave/component/imports.h"

extern const struct host_interface cloister_attestation_caller;
