// Where malloc gets memory while the simulation's own code runs, so that the enclave's ledger shows only the enclave.
#pragma once

#include "base/defs.h"

// Zeroed, as the enclave's heap is.
void *outside_alloc(size_t bytes);
bool outside_holds(const void *block);
size_t outside_size_of(const void *block);
void outside_free(void *block);
