#include "enclave/clock/timeline.h"

void timeline_advance(struct timeline *timeline, uint64_t host_ns) {
    timeline->elapsed_ns += min_u64(host_ns - timeline->host_ns, TIMELINE_STEP_MAX_NS);
    timeline->host_ns = host_ns;
}

static uint64_t brought_to_now(const struct timeline *timeline, const struct sample *sample) {
    return sample->wall_ns + min_u64(timeline->elapsed_ns - sample->elapsed_ns, TIMELINE_STEP_MAX_NS);
}

void timeline_sync(struct timeline *timeline, const struct sample *samples, size_t count) {
    ASSERT(count);
    uint64_t median_ns = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t wall_ns = brought_to_now(timeline, &samples[i]);
        size_t not_later = 0;
        for (size_t j = 0; j < count; j++) {
            not_later += brought_to_now(timeline, &samples[j]) <= wall_ns;
        }
        if (2 * not_later >= count) {
            median_ns = min_u64(median_ns, wall_ns);
        }
    }
    timeline->synced_wall_ns = median_ns;
    timeline->synced_elapsed_ns = timeline->elapsed_ns;
}

uint64_t timeline_age_ns(const struct timeline *timeline) {
    return timeline->elapsed_ns - timeline->synced_elapsed_ns;
}

uint64_t timeline_wall_ns(const struct timeline *timeline) {
    if (!timeline->synced_wall_ns) {
        return 0;
    }
    return timeline->synced_wall_ns + min_u64(timeline_age_ns(timeline), TIMELINE_HOLDOVER_NS);
}
