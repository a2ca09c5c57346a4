// The enclave's heap as this build has it: call HEAP(heap_alloc), and so on.
#pragma once

#include "enclave/memory/heap.h"
#include "seams.h"

#ifdef CLOISTER_SANITIZE
#define HEAP(name) sanitized_##name
#else
#define HEAP(name) REAL(name)
#endif
#define HEAP_SEAM(name) __typeof__(name) WRAP(name), HEAP(name)

HEAP_SEAM(heap_alloc);
HEAP_SEAM(heap_alloc_reserved);
HEAP_SEAM(heap_extend);
HEAP_SEAM(heap_size_of);
HEAP_SEAM(heap_free);

// False for NULL, and for what the sanitizer's own strdup has made.
bool heap_gave(const void *block);
