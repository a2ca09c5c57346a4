#include "unit.h"

#include "enclave/store/governor.h"

#define FAST_NS (20 * NS_PER_US)
#define PAGING_NS (250 * NS_PER_US)
#define AMPLE_CHUNKS 1000

// Batches of more than `fitting` chunks page. Returns how many of the samples did.
static unsigned run(struct governor *governor, size_t fitting, unsigned samples) {
    unsigned paged = 0;
    for (unsigned i = 0; i < samples; i++) {
        bool pages = governor_chunks(governor, AMPLE_CHUNKS) > fitting;
        governor_note(governor, pages ? PAGING_NS : FAST_NS);
        paged += pages;
    }
    return paged;
}

TEST(governor_follows_the_room_down_at_once_and_grows_back) {
    struct governor governor = {0};
    run(&governor, SIZE_MAX, 100);
    assert_int_equal(governor_chunks(&governor, AMPLE_CHUNKS), GOVERNOR_CHUNKS_MAX);
    assert_int_equal(governor_chunks(&governor, 16), 2);
    assert_int_equal(governor_chunks(&governor, 0), 1);
    run(&governor, SIZE_MAX, 100);
    assert_int_equal(governor_chunks(&governor, AMPLE_CHUNKS), GOVERNOR_CHUNKS_MAX);
}

TEST(governor_shrinks_under_paging_though_there_is_room_and_grows_back_after) {
    struct governor governor = {0};
    run(&governor, SIZE_MAX, 100);
    assert_in_range(run(&governor, 2, 10000), 1, 300);
    run(&governor, SIZE_MAX, 1000);
    assert_int_equal(governor_chunks(&governor, AMPLE_CHUNKS), GOVERNOR_CHUNKS_MAX);
}

TEST(governor_sees_paging_that_is_there_from_the_start) {
    struct governor governor = {0};
    run(&governor, 0, 100);
    assert_int_equal(governor_chunks(&governor, AMPLE_CHUNKS), 1);
}

TEST(governor_ignores_an_interruption_now_and_then) {
    struct governor governor = {0};
    run(&governor, SIZE_MAX, 100);
    for (unsigned i = 0; i < 1000; i++) {
        governor_note(&governor, i % 3 ? FAST_NS : NS_PER_S);
        assert_int_equal(governor_chunks(&governor, AMPLE_CHUNKS), GOVERNOR_CHUNKS_MAX);
    }
}

TEST(governor_keeps_a_fixed_size_whatever_happens) {
    struct governor governor = {.fixed_chunks = 80};
    run(&governor, 1, 100);
    assert_int_equal(governor_chunks(&governor, 0), 80);
}
