#include "enclave/memory/stack.h"

#include "child.h"
#include "small_arena.h"

#define STACK_BYTES (60 * KIB)

static struct account owner = {.name = "the owner", .limit = SIZE_MAX};

static struct stack new_stack(size_t size) {
    struct stack stack = {0};
    EXPECT_OK(stack_new(&owner, size, &stack, unit_err));
    return stack;
}

static void write_below_a_stack(void) {
    ((volatile uint8_t *)new_stack(STACK_BYTES).base)[-1] = 1;
}

static void free_a_stack_that_was_filled_to_its_base(void) {
    DEFER(stack_free) struct stack stack = new_stack(STACK_BYTES);
    memset(stack.base, 0, stack.size);
}

TEST(stack_overflow_ends_the_process) {
    assert_int_equal(child_killed_by(write_below_a_stack), SIGSEGV);
    assert_int_equal(child_killed_by(free_a_stack_that_was_filled_to_its_base), SIGABRT);
}

TEST(stack_is_reused_at_its_own_size_and_charged_to_its_holder) {
    struct stack first = new_stack(STACK_BYTES);
    assert_int_equal(owner.used, stack_cost_bytes(STACK_BYTES));
    const uint8_t *base = first.base;
    stack_free(&first);
    stack_free(&first);
    assert_int_equal(owner.used, 0);

    struct account poor = {.name = "the app's limit", .limit = STACK_BYTES};
    EXPECT_ERR(stack_new(&poor, STACK_BYTES, &first, unit_err), ERR_MEMORY, "the app's limit");
    DEFER(stack_free) struct stack larger = new_stack(2 * STACK_BYTES);
    DEFER(stack_free) struct stack same = new_stack(STACK_BYTES);
    assert_ptr_not_equal(larger.base, base);
    assert_ptr_equal(same.base, base);
}

TEST(stack_pool_is_bounded_and_gives_back_wiped_pages_without_guards) {
    struct stack stacks[150];
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        stacks[i] = new_stack(STACK_BYTES);
        stacks[i].base[STACK_BYTES - 1] = 0xAA;
    }
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        stack_free(&stacks[i]);
    }
    assert_int_equal(ledger_system()->used, 64 * stack_cost_bytes(STACK_BYTES));
    while (stack_pool_cache.shrink()) {
    }
    assert_int_equal(ledger_system()->used, 0);
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    for (void **page = pages; page; page = *page) {
        assert_true(is_filled_with(page + 1, ARENA_PAGE_BYTES - sizeof *page, 0));
    }
}

static void wipe_all(void) {
    while (stack_has_stale()) {
        stack_wipe_one();
    }
}

TEST(stack_is_wiped_only_below_its_live_frames_and_only_while_it_is_stale) {
    DEFER(stack_free) struct stack stack = new_stack(STACK_BYTES);
    uint8_t *dead = memset(stack.base + KIB, 0xAA, STACK_BYTES - KIB);
    uint8_t *live = dead + 40 * KIB;
    stack_mark_stale(stack, live);
    stack_mark_live(stack);
    wipe_all();
    assert_true(is_filled_with(dead, STACK_BYTES - KIB, 0xAA));
    stack_mark_stale(stack, live);
    wipe_all();
    assert_true(is_filled_with(dead, 40 * KIB, 0) && is_filled_with(live, STACK_BYTES - 41 * KIB, 0xAA));
    stack_free(&stack);
    wipe_all();
    assert_true(is_filled_with(dead, STACK_BYTES - KIB, 0));
}
