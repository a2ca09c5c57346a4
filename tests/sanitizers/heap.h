#pragma once

#include "base/defs.h"

// Where the product's heap would have grown a block in place, moves it and charges the same. Otherwise NULL.
void *sanitized_heap_grow(void *block, size_t bytes);
