#include "enclave/clock/timeline.h"

#include "unit.h"

#define NOON (1800000000 * NS_PER_S)

static struct timeline synced_at_noon(void) {
    struct timeline timeline = {0};
    timeline_advance(&timeline, NS_PER_S);
    timeline_sync(&timeline, &(struct sample){NOON, timeline.elapsed_ns}, 1);
    return timeline;
}

static uint64_t after(struct timeline *timeline, uint64_t step_ns) {
    timeline_advance(timeline, timeline->host_ns + step_ns);
    return timeline_wall_ns(timeline);
}

TEST(timeline_knows_no_time_before_a_sync) {
    assert_int_equal(after(&(struct timeline){0}, NOON), 0);
}

TEST(timeline_adds_elapsed_time_but_not_a_jump) {
    struct timeline timeline = synced_at_noon();
    assert_int_equal(after(&timeline, 7), NOON + 7);
    assert_int_equal(after(&timeline, NOON), NOON + 7 + TIMELINE_STEP_MAX_NS);
}

TEST(timeline_stops_after_the_holdover) {
    struct timeline timeline = synced_at_noon();
    for (int i = 0; i < 3000; i++) {
        after(&timeline, TIMELINE_STEP_MAX_NS);
    }
    assert_int_equal(timeline_wall_ns(&timeline), NOON + TIMELINE_HOLDOVER_NS);
    assert_true(timeline_age_ns(&timeline) > TIMELINE_HOLDOVER_NS);
}

TEST(timeline_takes_the_lower_median_of_samples_brought_to_now) {
    const struct sample samples[] = {{NOON + 900, 50}, {NOON, 10}, {NOON - 900, 50}, {NOON + 40, 50}, {NOON + 800, 50}};
    const uint64_t medians[] = {NOON + 900, NOON + 40, NOON + 40, NOON + 40, NOON + 40};
    for (size_t count = 1; count <= COUNT_OF(samples); count++) {
        struct timeline timeline = {.elapsed_ns = 50};
        timeline_sync(&timeline, samples, count);
        assert_int_equal(timeline_wall_ns(&timeline), medians[count - 1]);
    }
}
