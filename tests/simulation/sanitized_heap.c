// The sanitized build takes over the heap's functions, and so does faults.c. The linker allows one of them, so here
// the former gets other names, and goes between faults.c and the heap.
#include "sanitized_heap.h"

#ifdef CLOISTER_SANITIZE
#define __wrap_heap_alloc HEAP(heap_alloc)
#define __wrap_heap_alloc_reserved HEAP(heap_alloc_reserved)
#define __wrap_heap_extend HEAP(heap_extend)
#define __wrap_heap_size_of HEAP(heap_size_of)
#define __wrap_heap_free HEAP(heap_free)
#include "../sanitizers/heap.c"
#endif

bool heap_gave(const void *block) {
#ifdef CLOISTER_SANITIZE
    return block && !is_foreign(block);
#else
    return block;
#endif
}
