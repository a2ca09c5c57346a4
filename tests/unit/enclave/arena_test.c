#include "small_arena.h"

static struct account owner = {.name = "the owner", .limit = SIZE_MAX};

static void *cached[4];
static size_t cached_count;

static bool shrink_cache(void) {
    if (!cached_count) {
        return false;
    }
    arena_free(cached[--cached_count], SIZE_MAX);
    return true;
}

static struct arena_cache cache;

static void fill_cache(void) {
    if (!cache.shrink) {
        cache.shrink = shrink_cache;
        arena_add_cache(&cache);
    }
    for (; cached_count < COUNT_OF(cached); cached_count++) {
        EXPECT_OK(arena_alloc(ledger_system(), MIB, &cached[cached_count], unit_err));
    }
}

static void empty_cache(void) {
    while (shrink_cache() || arena_wipe_step()) {
    }
}

TEST(arena_charges_whole_pages_within_the_accounts_limit) {
    struct account app;
    account_init(&app, &owner, "the app's limit", 2 * ARENA_PAGE_BYTES);
    void *run = NULL;
    void *refused = NULL;
    EXPECT_OK(arena_alloc(&app, ARENA_PAGE_BYTES + 1, &run, unit_err));
    assert_int_equal((uintptr_t)run % ARENA_PAGE_BYTES, 0);
    assert_int_equal(owner.used, 2 * ARENA_PAGE_BYTES);
    EXPECT_ERR(arena_alloc(&app, 1, &refused, unit_err), ERR_MEMORY, "the app's limit");
    assert_null(arena_alloc_plain(&app, 1));
    assert_false(arena_extend(run, 3 * ARENA_PAGE_BYTES));
    arena_free(run, SIZE_MAX);
    assert_int_equal(owner.used, 0);
}

TEST(arena_refuses_sizes_that_would_wrap) {
    void *run = NULL;
    EXPECT_ERR(arena_alloc(&owner, SIZE_MAX, &run, unit_err), ERR_MEMORY, "memory budget of 16777216");
    assert_null(arena_alloc_plain(&owner, SIZE_MAX));
    assert_null(arena_alloc_reserved(&owner, SIZE_MAX));
    EXPECT_OK(arena_alloc(&owner, 1, &run, unit_err));
    assert_false(arena_extend(run, SIZE_MAX));
    arena_free(run, 0);
}

TEST(arena_stays_within_its_budget_even_with_the_reserve_spent) {
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    void *refused = NULL;
    EXPECT_ERR(arena_alloc(&owner, 1, &refused, unit_err), ERR_MEMORY, "has no free run");
    void *reserved = arena_alloc_reserved(&owner, MIB);
    assert_non_null(reserved);
    assert_null(arena_alloc_reserved(&owner, 1));
    assert_int_equal(arena_usage().used_bytes, BUDGET_BYTES);
    arena_free(reserved, SIZE_MAX);
    assert_null(arena_alloc_plain(&owner, 1));
}

TEST(arena_keeps_memory_for_the_runtime_when_tenants_have_taken_theirs) {
    DEFER(free_all_pages) void *pages = take_all_pages(ledger_tenants());
    void *run = NULL;
    EXPECT_OK(arena_alloc(ledger_system(), 2 * MIB, &run, unit_err));
    arena_free(run, 0);
}

TEST(arena_extends_a_run_only_into_free_pages) {
    void *first = arena_alloc_plain(&owner, 1);
    void *second = arena_alloc_plain(&owner, 1);
    assert_false(arena_extend(first, 2 * ARENA_PAGE_BYTES));
    arena_free(second, SIZE_MAX);
    assert_true(arena_extend(first, 2 * ARENA_PAGE_BYTES));
    assert_int_equal(arena_size_of(first), 2 * ARENA_PAGE_BYTES);
    assert_int_equal(owner.used, 2 * ARENA_PAGE_BYTES);
    arena_free(first, SIZE_MAX);
}

TEST(arena_shrinks_caches_only_as_far_as_needed_and_never_for_malloc) {
    fill_cache();
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    assert_int_equal(cached_count, 4);
    void *run = NULL;
    EXPECT_OK(arena_alloc(&owner, MIB + 1, &run, unit_err));
    assert_int_equal(cached_count, 2);
    arena_free(run, 0);
    empty_cache();
}

TEST(arena_takes_a_large_run_from_a_precious_cache_only_if_the_runtime_holds_too_much) {
    fill_cache();
    cache.is_precious = true;
    DEFER(free_all_pages) void *pages = take_all_pages(ledger_system());
    void *run = NULL;
    {
        DEFER(charge_end) struct charge everything = {0};
        EXPECT_OK(charge_begin(&everything, ledger_tenants(), account_headroom(ledger_tenants()), unit_err));
        EXPECT_ERR(arena_alloc(&owner, MIB, &run, unit_err), ERR_MEMORY, "has no free run");
        assert_int_equal(cached_count, 4);
    }
    EXPECT_OK(arena_alloc(&owner, MIB, &run, unit_err));
    // One for the run, and one for the heap's headroom.
    assert_int_equal(cached_count, 2);
    arena_free(run, 0);
    cache.is_precious = false;
    empty_cache();
}

TEST(arena_shrinks_no_cache_for_a_run_that_other_accounts_leave_no_place_for) {
    fill_cache();
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    assert_true(arena_could_fit(4 * MIB));
    assert_false(arena_could_fit(4 * MIB + 1));
    void *run = NULL;
    EXPECT_ERR(arena_alloc(&owner, 4 * MIB + 1, &run, unit_err), ERR_MEMORY, "has no free run");
    assert_int_equal(cached_count, 4);
    empty_cache();
}

TEST(arena_makes_headroom_for_malloc_between_slices) {
    fill_cache();
    arena_keep_headroom();
    assert_int_equal(cached_count, 4);
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    for (int slice = 0; slice < 10; slice++) {
        arena_keep_headroom();
    }
    assert_int_equal(cached_count, 3);
    DEFER(free_all_pages) void *more = take_all_pages(&owner);
    assert_non_null(more);
    empty_cache();
}

TEST(arena_leaves_room_for_malloc_after_a_run_that_took_the_last_pages) {
    fill_cache();
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    arena_keep_headroom();
    void *run = NULL;
    EXPECT_OK(arena_alloc(&owner, MIB, &run, unit_err));
    void *block = arena_alloc_plain(&owner, ARENA_PLAIN_MAX_BYTES);
    assert_non_null(block);
    arena_free(block, 0);
    arena_free(run, 0);
    empty_cache();
}

static void *scattered[256];
static size_t scattered_count;

// Frees every other page first, so that half of the cache goes before any two free pages are neighbours.
static bool shrink_scattered(void) {
    if (!scattered_count) {
        return false;
    }
    size_t half = COUNT_OF(scattered) / 2;
    scattered_count--;
    arena_free(scattered[scattered_count % half * 2 + scattered_count / half], 0);
    return true;
}

TEST(arena_leaves_room_for_malloc_when_caches_free_only_scattered_pages) {
    static struct arena_cache scattered_cache = {.shrink = shrink_scattered};
    arena_add_cache(&scattered_cache);
    for (; scattered_count < COUNT_OF(scattered); scattered_count++) {
        scattered[scattered_count] = arena_alloc_plain(ledger_system(), 1);
    }
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    arena_keep_headroom();
    void *block = arena_alloc_plain(&owner, ARENA_PLAIN_MAX_BYTES);
    assert_non_null(block);
    assert_true(scattered_count > 0);
    arena_free(block, 0);
    while (shrink_scattered()) {
    }
}

TEST(arena_hands_what_an_account_leaves_behind_to_the_runtime) {
    void *run = arena_alloc_plain(&owner, MIB);
    arena_disown(&owner);
    assert_true(owner.used == 0 && ledger_system()->used == MIB);
    arena_free(run, 0);
    assert_int_equal(ledger_system()->used, 0);
}

TEST(arena_wipes_a_large_run_in_steps_after_refunding_it) {
    arena_defer_wiping();
    size_t idle_bytes = arena_usage().used_bytes;
    void *run = memset(arena_alloc_plain(&owner, 2 * MIB), 0xAA, 2 * MIB);
    arena_free(run, SIZE_MAX);
    assert_int_equal(owner.used, 0);
    assert_int_equal(arena_usage().used_bytes, idle_bytes + 2 * MIB);
    for (size_t step; (step = arena_wipe_step());) {
        assert_true(step < 128 * KIB);
    }
    assert_true(is_filled_with(run, 2 * MIB, 0));
    assert_int_equal(arena_usage().used_bytes, idle_bytes);
}

TEST(arena_leaves_each_task_to_wipe_only_what_it_freed) {
    arena_defer_wiping();
    void *runs[2];
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        runs[i] = memset(arena_alloc_plain(&owner, MIB), 0xAA, MIB);
        arena_set_freer(i + 1);
        arena_free(runs[i], SIZE_MAX);
    }
    arena_set_freer(1);
    while (arena_wipe_own_step()) {
    }
    assert_true(is_filled_with(runs[0], MIB, 0));
    assert_true(is_filled_with((uint8_t *)runs[1] + MIB / 2, MIB / 2, 0xAA));
    arena_set_freer(0);
    empty_cache();
}

TEST(arena_wipes_towards_a_run_only_until_one_is_free) {
    arena_defer_wiping();
    void *runs[] = {arena_alloc_plain(&owner, MIB), arena_alloc_plain(&owner, MIB)};
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    arena_free(runs[0], SIZE_MAX);
    arena_free(runs[1], SIZE_MAX);
    size_t wiped = 0;
    for (size_t step; (step = arena_wipe_step_towards(MIB));) {
        wiped += step;
    }
    assert_int_equal(wiped, MIB);
    empty_cache();
}

TEST(arena_hands_out_only_zeroed_runs_that_do_not_overlap) {
    arena_defer_wiping();
    void *runs[40] = {0};
    for (int round = 0; round < 3000; round++) {
        uint8_t index = (uint8_t)unit_random(COUNT_OF(runs));
        if (runs[index]) {
            assert_true(is_filled_with(runs[index], arena_size_of(runs[index]), index + 1));
            arena_free(TAKE(runs[index]), SIZE_MAX);
            continue;
        }
        runs[index] = arena_alloc_plain(&owner, unit_random(unit_random(3) ? 80 * KIB : 2 * MIB));
        if (runs[index]) {
            size_t wanted = unit_random(100 * KIB);
            bool is_extended = arena_extend(runs[index], wanted);
            assert_int_equal(is_extended, arena_size_of(runs[index]) >= wanted);
            assert_true(is_filled_with(runs[index], arena_size_of(runs[index]), 0));
            fill_with(runs[index], arena_size_of(runs[index]), index + 1);
        }
    }
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        if (runs[i]) {
            arena_free(runs[i], SIZE_MAX);
        }
    }
    assert_int_equal(owner.used, 0);
    assert_true(arena_usage().peak_bytes <= BUDGET_BYTES);
}
