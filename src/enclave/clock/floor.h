// The floor: a time, sealed on the host's disk, below which the clock does not start.
//
// It is written a little ahead of the clock, and only when the clock is read. So an idle server writes nothing, and a
// busy one writes every few seconds, before the last write has run out.
#pragma once

#include "enclave/trust/crypto.h"

#define FLOOR_LEAD_NS (5 * NS_PER_S)

struct floor {
    uint64_t wall_ns;
    struct digest source;  // names the time servers and their roots
};

RESULT floor_init(const struct key *sealing_key, const struct digest *source, struct err *err);
// Zeroes `out` if the host has no floor that this enclave sealed. It waits.
RESULT floor_load(struct floor *out, struct err *err);
// Lets writing begin. `saved_ns` is on the disk already.
void floor_start(uint64_t saved_ns);

// Has the floor raised in the background, if need be, now that the clock shows `shown_ns` and its source says
// `source_ns`. Never waits.
void floor_raise(uint64_t shown_ns, uint64_t source_ns);
// After floor_raise: waits until `shown_ns` is on the disk, or the host has said that it cannot write.
RESULT floor_await(uint64_t shown_ns, struct err *err);
