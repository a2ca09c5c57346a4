#include "enclave/memory/ledger.h"

#include "unit.h"

static struct account pool;
static struct account tenant;
static struct account other;
static struct account app;

static void start(size_t pool_limit, bool is_rationed) {
    account_init(&pool, NULL, "the pool", pool_limit);
    pool.is_rationed = is_rationed;
    account_init(&tenant, &pool, "the tenant", SIZE_MAX);
    account_init(&other, &pool, "the other tenant", SIZE_MAX);
    account_init(&app, &tenant, "the app", SIZE_MAX);
}

TEST(ledger_charges_and_refunds_every_account_above) {
    start(1000, false);
    EXPECT_OK(account_charge(&app, 300, unit_err));
    EXPECT_OK(account_charge(&other, 200, unit_err));
    account_refund(&app, 100);
    assert_true(app.used == 200 && tenant.used == 200 && pool.used == 400 && pool.peak == 500);
    assert_int_equal(account_headroom(&app), 600);
    assert_int_equal(account_ceiling(&app), 1000);
}

TEST(ledger_names_the_tightest_account_and_charges_nothing) {
    start(1000, false);
    app.limit = 500;
    EXPECT_ERR(account_charge(&app, 501, unit_err), ERR_MEMORY, "the app (500 bytes, 0 in use) leaves 500");
    EXPECT_OK(account_charge(&other, 700, unit_err));
    EXPECT_ERR(account_charge(&app, 301, unit_err), ERR_MEMORY, "the pool (1000 bytes, 700 in use) leaves 300");
    EXPECT_ERR(account_charge(&app, SIZE_MAX, unit_err), ERR_MEMORY, "the pool");
    assert_true(app.used == 0 && pool.used == 700);
}

TEST(ledger_refuses_more_once_an_account_was_forced_past_its_limit) {
    start(1000, false);
    account_force(&app, 1500);
    assert_int_equal(pool.used, 1500);
    assert_int_equal(account_headroom(&other), 0);
}

TEST(ledger_keeps_room_from_a_child_beyond_its_fair_part_but_not_from_the_others) {
    start(9000, true);
    pool.fair_bytes = 2000;
    pool.kept_bytes = 3000;
    assert_int_equal(account_ceiling(&app), 8000);
    EXPECT_ERR(account_charge(&app, 6001, unit_err), ERR_MEMORY, "the pool");
    EXPECT_OK(account_charge(&app, 6000, unit_err));
    assert_int_equal(account_headroom(&app), 0);
    assert_int_equal(account_headroom(&other), 2000);
}

TEST(ledger_lets_a_child_hold_only_its_ratio_of_what_it_leaves_free) {
    start(9000, true);
    assert_int_equal(account_ceiling(&app), 8000);
    EXPECT_ERR(account_charge(&app, 8001, unit_err), ERR_MEMORY, "the pool");
    while (!failed(account_charge(&app, 10, unit_err))) {
    }
    assert_in_range(tenant.used, 7980, 8000);
    assert_in_range(account_headroom(&other), 880, 910);
}

TEST(ledger_leaves_something_for_a_newcomer_after_several_greedy_tenants) {
    start(256 * MIB, true);
    struct account greedy[3];
    for (size_t i = 0; i < COUNT_OF(greedy); i++) {
        account_init(&greedy[i], &pool, "a greedy tenant", SIZE_MAX);
        EXPECT_OK(account_charge(&greedy[i], account_headroom(&greedy[i]), unit_err));
    }
    assert_true(account_headroom(&app) > 256 * KIB);
    account_refund(&greedy[1], greedy[1].used);
    assert_int_equal(account_headroom(&greedy[0]), 0);
}

TEST(ledger_never_refuses_what_was_prepaid) {
    start(1000, false);
    EXPECT_OK(account_prepay(&app, 400, unit_err));
    EXPECT_OK(account_charge(&other, 600, unit_err));
    EXPECT_OK(account_charge(&app, 400, unit_err));
    assert_int_equal(pool.used, 1000);
    EXPECT_ERR(account_charge(&app, 1, unit_err), ERR_MEMORY, "the pool");
    account_refund(&app, 300);
    assert_int_equal(pool.used, 1000);
    account_release_prepaid(&app);
    assert_int_equal(pool.used, 700);
    EXPECT_ERR(account_prepay(&app, 401, unit_err), ERR_MEMORY, "the pool");
    assert_true(app.prepaid == 0 && pool.used == 700);
}

TEST(ledger_charge_ends_with_its_scope) {
    start(1000, false);
    {
        DEFER(charge_end) struct charge granted = {0};
        DEFER(charge_end) struct charge refused = {0};
        EXPECT_OK(charge_begin(&granted, &app, 600, unit_err));
        EXPECT_ERR(charge_begin(&refused, &app, 600, unit_err), ERR_MEMORY, "");
        assert_int_equal(pool.used, 600);
    }
    assert_int_equal(pool.used, 0);
}

TEST(ledger_totals_add_up_after_any_charges_and_prepayments) {
    start(10000, true);
    struct account *leaves[] = {&app, &other};
    for (int round = 0; round < 5000; round++) {
        struct account *leaf = leaves[unit_random(COUNT_OF(leaves))];
        size_t bytes = unit_random(6000);
        bool fits = bytes <= account_headroom(leaf);
        assert_int_equal(failed(account_charge(leaf, bytes, unit_err)), !fits);
        account_refund(leaf, unit_random(leaf->used + 1));
        ignore(account_prepay(leaf, unit_random(6000), unit_err));  // the totals must hold either way
        assert_int_equal(tenant.used, max_u64(app.used, app.prepaid));
        assert_int_equal(pool.used, tenant.used + max_u64(other.used, other.prepaid));
        assert_true(pool.used < pool.limit);
    }
}

TEST(ledger_charges_shared_memory_once_and_counts_it_against_each_user) {
    start(1000, false);
    other.limit = 650;
    assert_true(account_share(&tenant, 600, true));
    assert_false(account_share(&other, 600, true));
    assert_true(account_share(&other, 600, false));
    assert_false(account_share(&other, 51, false));
    assert_true(pool.used == 600 && account_headroom(&other) == 50);
    account_unshare(&tenant, 600, false);
    assert_int_equal(pool.used, 600);
    account_unshare(&other, 600, true);
    assert_true(pool.used == 0 && account_headroom(&other) == 650);
}

TEST(ledger_counts_shared_memory_in_a_share_only_when_asked) {
    start(900, true);
    assert_true(account_share(&tenant, 800, true));
    assert_true(account_is_within_share(&tenant));
    EXPECT_OK(account_charge(&tenant, 50, unit_err));
    assert_false(account_is_within_share(&tenant));
    assert_true(account_is_within_share(&other));
}
