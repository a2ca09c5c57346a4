// Sets how many chunks a reader takes at a time. More keep the host and the enclave both busy, but only while they stay
// in protected memory. The ledger says what there should be room for, and the time that decrypting takes says whether
// there really is: a page that has been pushed out costs ten times as much as decrypting into it. It does no I/O.
#pragma once

#include "base/defs.h"

#define GOVERNOR_CHUNKS_MAX 8

// Zeroed memory is ready to use.
struct governor {
    size_t fixed_chunks;  // if not 0, it does no governing
    size_t chunks;
    uint64_t best_ns;  // for a chunk
    unsigned samples;
    unsigned slow_samples;
    unsigned rounds_held;  // before it may grow again
    unsigned next_hold;
};

// The size of the next batch. `room_chunks` is what the reader could hold, counting what it holds already.
size_t governor_chunks(struct governor *governor, size_t room_chunks);
// Notes how long it took to decrypt one whole chunk into a batch.
void governor_note(struct governor *governor, uint64_t elapsed_ns);
