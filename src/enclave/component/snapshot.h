// Splits a core module that carries a snapshot of its memory. ComponentizeJS makes one module of its engine and of the
// heap in which the app lives. Apart, the engine is the same for all such apps, and is compiled and loaded only once.
#pragma once

#include "base/buf.h"

#define SNAPSHOT_MIN_DATA_BYTES MIB
// The name under which `memory` exports it.
#define SNAPSHOT_MEMORY_NAME "memory"

struct snapshot {
    struct buf memory;  // a module that only defines the memory, fills it and exports it
    struct buf code;    // all the rest, which takes that memory as one more import, after its own
};

// `module` has been validated. `out` starts zeroed, and stays so if the module is not of that kind.
RESULT snapshot_split(struct slice module, struct snapshot *out, struct err *err);
void snapshot_free(struct snapshot *snapshot);
