// For this folder alone.
#pragma once

#include "base/defs.h"

// A slot's first `len` bytes, which the host can change between any two reads.
const volatile uint64_t *edge_slot(uint32_t slot, size_t len);
