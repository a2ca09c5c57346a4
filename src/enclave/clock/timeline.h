// The arithmetic of the clock: authenticated time, plus as much of the host's elapsed time as is plausible.
// No I/O: `host_ns` is the task clock.
#pragma once

#include "base/defs.h"

// Whoever owns a timeline advances it more often than this, so a longer step is a jump of the host's clock.
#define TIMELINE_STEP_MAX_NS (60 * NS_PER_S)
// How far the time may run on from the last authenticated one.
#define TIMELINE_HOLDOVER_NS (86400 * NS_PER_S)

// Zeroed memory knows no time.
struct timeline {
    uint64_t host_ns;
    uint64_t elapsed_ns;  // the host's time without its jumps
    uint64_t synced_wall_ns;
    uint64_t synced_elapsed_ns;
};

// One server's word.
struct sample {
    uint64_t wall_ns;
    uint64_t elapsed_ns;  // the timeline's, when it came
};

void timeline_advance(struct timeline *timeline, uint64_t host_ns);
// Takes the median of at least one sample, or the earlier of the middle two: a clock that is behind can be put right.
void timeline_sync(struct timeline *timeline, const struct sample *samples, size_t count);
// Since the last sync.
uint64_t timeline_age_ns(const struct timeline *timeline);
// 0 before the first sync. A sync can make it smaller.
uint64_t timeline_wall_ns(const struct timeline *timeline);
