#include "enclave/store/governor.h"

#define FIRST_CHUNKS 4
// A batch takes at most this fraction of the room that there is, and leaves the rest to others.
#define ROOM_FRACTION 8
// A round is judged by its majority, so that being interrupted now and then does not look like paging.
#define ROUND_SAMPLES 8
#define SLOW_FACTOR 4
// Every CPU with SGX decrypts a chunk faster, so paging shows even if it is there from the start.
#define SLOWEST_BEST_NS (48 * NS_PER_US)
// Each time that growing meets paging again, the next try comes later.
#define HOLD_MAX_ROUNDS 64

size_t governor_chunks(struct governor *governor, size_t room_chunks) {
    if (governor->fixed_chunks) {
        return governor->fixed_chunks;
    }
    size_t affordable = max_u64(room_chunks / ROOM_FRACTION, 1);
    governor->chunks = min_u64(governor->chunks ? governor->chunks : FIRST_CHUNKS, affordable);
    return governor->chunks;
}

static void end_round(struct governor *governor, bool is_paging) {
    if (is_paging) {
        governor->chunks = max_u64(governor->chunks / 2, 1);
        governor->next_hold = (unsigned)min_u64(2 * governor->next_hold + 1, HOLD_MAX_ROUNDS);
        governor->rounds_held = governor->next_hold;
    } else if (governor->rounds_held) {
        governor->rounds_held--;
    } else if (governor->chunks < GOVERNOR_CHUNKS_MAX) {
        governor->chunks++;
    } else {
        governor->next_hold = 0;
    }
}

void governor_note(struct governor *governor, uint64_t elapsed_ns) {
    // A clock that is coarse, or stands still, must not make all later samples look slow.
    elapsed_ns = max_u64(elapsed_ns, SLOWEST_BEST_NS / 8);
    governor->best_ns = min_u64(governor->best_ns ? governor->best_ns : SLOWEST_BEST_NS, elapsed_ns);
    governor->slow_samples += elapsed_ns > SLOW_FACTOR * governor->best_ns;
    if (++governor->samples == ROUND_SAMPLES) {
        end_round(governor, governor->slow_samples > ROUND_SAMPLES / 2);
        governor->samples = governor->slow_samples = 0;
    }
}
