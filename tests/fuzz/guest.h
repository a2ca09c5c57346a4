// Real instances of guest.wat, whose memory holds values of any type.
#pragma once

#include "enclave/component/crossing.h"
#include "enclave/component/value.h"

// The guest's allocator leaves the start of its memory alone.
#define GUEST_OWN_BYTES (16 * KIB)

void guest_set_up(void);
// In a task: calls `use` with a crossing into a fresh instance. `encoding` is any number.
void guest_visit(unsigned encoding, void (*use)(struct crossing *crossing, void *context), void *context);
