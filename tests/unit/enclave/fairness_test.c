#include "fake_clock.h"

#define expect_ms(ns, ms) assert_in_range((ns), ((ms) - 1) * NS_PER_MS, ((ms) + 1) * NS_PER_MS)

static struct share tenants[2];
static struct share apps[2][20];
static bool should_stop;

static void start(void) {
    should_stop = false;
    for (size_t tenant = 0; tenant < COUNT_OF(tenants); tenant++) {
        share_init(&tenants[tenant], share_root());
        for (size_t app = 0; app < COUNT_OF(apps[0]); app++) {
            share_init(&apps[tenant][app], &tenants[tenant]);
        }
    }
}

static void stop(void) {
    should_stop = true;
    run_until_idle();
    assert_int_equal(scheduler_task_count(), 0);
}

// Adds its time to *used_ns, unless that is NULL.
static void compute(void *used_ns) {
    struct err err;
    while (!should_stop && !failed(compute_step(&err))) {
        if (used_ns) {
            *(uint64_t *)used_ns += STEP_NS;
        }
    }
}

static void spawn_computing(struct share *share, int count) {
    for (; count; count--) {
        spawn(share, compute, NULL);
    }
}

static void note_time(void *ran_at_ns) {
    *(uint64_t *)ran_at_ns = clock_ns;
}

TEST(scheduler_gives_a_tenant_with_twenty_apps_no_more_than_one_with_one) {
    start();
    for (size_t app = 0; app < COUNT_OF(apps[0]); app++) {
        spawn_computing(&apps[0][app], 5);
    }
    spawn_computing(&apps[1][0], 1);
    run_for(400 * NS_PER_MS);
    expect_ms(tenants[1].used_ns, 200);
    for (size_t app = 0; app < COUNT_OF(apps[0]); app++) {
        expect_ms(apps[0][app].used_ns, 10);
    }
    stop();
}

TEST(scheduler_gives_an_app_with_200_tasks_no_more_than_one_with_two) {
    start();
    uint64_t used_ns[2] = {0};
    spawn_computing(&apps[0][0], 200);
    spawn(&apps[0][1], compute, &used_ns[0]);
    spawn(&apps[0][1], compute, &used_ns[1]);
    run_for(400 * NS_PER_MS);
    expect_ms(apps[0][0].used_ns, 200);
    expect_ms(used_ns[0], 100);
    expect_ms(used_ns[1], 100);
    stop();
}

TEST(scheduler_shares_time_by_weight) {
    start();
    tenants[0].weight = 3;
    spawn_computing(&apps[0][0], 1);
    spawn_computing(&apps[1][0], 10);
    run_for(400 * NS_PER_MS);
    expect_ms(tenants[0].used_ns, 300);
    stop();
}

TEST(scheduler_starts_another_apps_short_task_within_a_slice) {
    start();
    spawn_computing(&apps[0][0], 200);
    for (int round = 0; round < 50; round++) {
        run_for(unit_random(5 * NS_PER_MS));
        uint64_t spawned_at_ns = clock_ns;
        uint64_t ran_at_ns = 0;
        spawn(&apps[round % 2][1], note_time, &ran_at_ns);
        run_for(NS_PER_MS);
        assert_in_range(ran_at_ns, spawned_at_ns, spawned_at_ns + TASK_SLICE_NS);
    }
    stop();
}

TEST(scheduler_lets_nobody_save_up_time_while_idle) {
    start();
    spawn_computing(&apps[0][0], 1);
    run_for(500 * NS_PER_MS);
    spawn_computing(&apps[1][0], 1);
    run_for(100 * NS_PER_MS);
    expect_ms(tenants[1].used_ns, 50);
    stop();
}

static void compute_briefly_and_respawn(void *share) {
    clock_ns += STEP_NS;
    if (!should_stop) {
        ASSERT(!failed(task_spawn(share, compute_briefly_and_respawn, share, NULL, unit_err)));
    }
}

TEST(scheduler_gives_a_stream_of_short_tasks_no_more_than_one_long_task) {
    start();
    spawn(&apps[0][0], compute_briefly_and_respawn, &apps[0][0]);
    spawn_computing(&apps[1][0], 1);
    run_for(100 * NS_PER_MS);
    expect_ms(tenants[1].used_ns, 50);
    stop();
}

static void compute_in_scope(void *share) {
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.share = share});
    compute(NULL);
}

TEST(scheduler_charges_a_task_to_the_share_that_it_has_entered) {
    start();
    spawn(&apps[0][0], compute_in_scope, &apps[1][0]);
    run_for(100 * NS_PER_MS);
    assert_true(tenants[0].used_ns < STEP_NS);
    expect_ms(apps[1][0].used_ns, 100);
    stop();
}

static void compute_with_low_estimates(void *unused) {
    (void)unused;
    TASK_ACTIVITY(ACTIVITY_GUEST);
    while (!should_stop) {
        clock_ns += STEP_NS;
        task_pause(STEP_NS / 10);
    }
}

TEST(scheduler_reports_a_long_slice_and_shortens_the_next) {
    start();
    spawn(&apps[0][0], compute_with_low_estimates, NULL);
    scheduler_reset_longest_stall();
    assert_true(scheduler_run_slice());
    assert_int_equal(scheduler_longest_stall().ns, 10 * TASK_SLICE_NS);
    assert_string_equal(activity_name(scheduler_longest_stall().activity), "guest");
    scheduler_reset_longest_stall();
    run_for(100 * NS_PER_MS);
    assert_in_range(scheduler_longest_stall().ns, TASK_SLICE_NS / 2, TASK_SLICE_NS + STEP_NS);
    stop();
}
