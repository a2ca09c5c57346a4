#include "enclave/memory/heap.h"

#include "fake_clock.h"
#include "small_arena.h"

// What a task is to do, and how that ended.
struct errand {
    result (*work)(struct errand *errand);
    struct waitq *queue;
    uint64_t wait_ns;  // zero for no limit
    struct task_scope scope;
    struct err err;
    enum err_code outcome;
    uint64_t ended_at_ns;
};

static void run_errand(void *argument) {
    struct errand *errand = argument;
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter(errand->scope);
    errand->outcome = errand->work(errand).code;
    errand->ended_at_ns = clock_ns;
}

static struct task *start(struct errand *errand) {
    return spawn(share_root(), run_errand, errand);
}

static result wait_once(struct errand *errand) {
    return task_wait(errand->queue, errand->wait_ns ? task_now_ns() + errand->wait_ns : NO_DEADLINE, &errand->err);
}

static result wait_twice(struct errand *errand) {
    ignore(wait_once(errand));  // the second wait is the one under test
    return wait_once(errand);
}

static result commit_and_wait(struct errand *errand) {
    TRY(task_commit(&errand->err));
    return wait_once(errand);
}

static result wait_committed_then_step(struct errand *errand) {
    TRY(commit_and_wait(errand));
    task_uncommit();
    return compute_step(&errand->err);
}

static result compute_forever(struct errand *errand) {
    for (;;) {
        TRY(compute_step(&errand->err));
    }
}

static void expect_end(const struct errand *errand, enum err_code outcome, uint64_t at_ns) {
    assert_string_equal(err_code_name(errand->outcome), err_code_name(outcome));
    assert_int_equal(errand->ended_at_ns, at_ns);
}

TEST(task_waiters_are_woken_in_order_and_leave_no_timer) {
    struct waitq queue = {0};
    struct errand errands[3];
    for (size_t i = 0; i < COUNT_OF(errands); i++) {
        errands[i] = (struct errand){wait_once, &queue, .wait_ns = NS_PER_S};
        start(&errands[i]);
    }
    run_until_idle();
    waitq_wake_one(&queue);
    run_until_idle();
    expect_end(&errands[0], ERR_NONE, clock_ns);
    assert_int_equal(scheduler_task_count(), 2);
    waitq_wake_all(&queue);
    run_until_idle();
    expect_end(&errands[2], ERR_NONE, clock_ns);
    assert_int_equal(timers_next_ns(), NO_DEADLINE);
}

TEST(task_waits_each_time_out_at_their_own_time) {
    struct waitq queue = {0};
    static struct errand errands[100];
    uint64_t start_ns = clock_ns;
    for (size_t i = 0; i < COUNT_OF(errands); i++) {
        errands[i] = (struct errand){wait_once, &queue, .wait_ns = (1 + unit_random(3)) * NS_PER_S};
        start(&errands[i]);
    }
    run_for(4 * NS_PER_S);
    for (size_t i = 0; i < COUNT_OF(errands); i++) {
        expect_end(&errands[i], ERR_TIMEOUT, start_ns + errands[i].wait_ns);
    }
    assert_int_equal(queue.waiters.count, 0);
}

TEST(task_deadline_ends_waiting_and_computing_even_after_a_commit) {
    uint64_t deadline_ns = clock_ns + 10 * NS_PER_MS;
    struct errand errands[] = {{wait_twice, .wait_ns = NS_PER_S}, {compute_forever}, {commit_and_wait}};
    for (size_t i = 0; i < COUNT_OF(errands); i++) {
        errands[i].scope.deadline_ns = deadline_ns;
        start(&errands[i]);
    }
    run_for(NS_PER_S);
    for (size_t i = 0; i < COUNT_OF(errands); i++) {
        expect_end(&errands[i], ERR_TIMEOUT, deadline_ns);
        assert_string_equal(errands[i].err.message, "the deadline has passed");
    }
}

TEST(task_cancellation_fails_the_current_wait_or_step_and_all_later_ones) {
    struct waitq queue = {0};
    struct errand errands[] = {{wait_twice, &queue}, {compute_forever}};
    struct task *tasks[] = {start(&errands[0]), start(&errands[1])};
    run_for(NS_PER_MS);
    uint64_t cancelled_at_ns = clock_ns;
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        task_cancel(tasks[i]);
    }
    run_until_idle();
    expect_end(&errands[0], ERR_CANCELLED, cancelled_at_ns);
    expect_end(&errands[1], ERR_CANCELLED, cancelled_at_ns);
    assert_int_equal(queue.waiters.count, 0);
}

TEST(task_that_has_committed_is_cancelled_only_when_it_uncommits) {
    struct waitq queue = {0};
    struct errand errands[] = {{commit_and_wait, &queue}, {wait_committed_then_step, &queue}};
    struct task *tasks[] = {start(&errands[0]), start(&errands[1])};
    run_until_idle();
    task_cancel(tasks[0]);
    task_cancel(tasks[1]);
    run_for(NS_PER_S);
    assert_int_equal(queue.waiters.count, 2);
    uint64_t woken_at_ns = clock_ns;
    waitq_wake_all(&queue);
    run_until_idle();
    expect_end(&errands[0], ERR_NONE, woken_at_ns);
    expect_end(&errands[1], ERR_CANCELLED, woken_at_ns + STEP_NS);
}

TEST(task_cannot_commit_once_it_is_cancelled) {
    struct errand errand = {commit_and_wait};
    task_cancel(start(&errand));
    run_until_idle();
    expect_end(&errand, ERR_CANCELLED, clock_ns);
}

static result allocate_after_waiting(struct errand *errand) {
    TRY(wait_once(errand));
    void *block = heap_alloc(MIB, 1);
    heap_free(block);
    REQUIRE_MEMORY(block, &errand->err);
    return OK;
}

TEST(task_allocates_on_its_own_account_across_switches) {
    struct waitq queue = {0};
    struct account poor = {.name = "a poor app", .limit = KIB};
    struct account rich = {.name = "a rich app", .limit = MIB};
    struct errand refused = {allocate_after_waiting, &queue, .scope.account = &poor};
    struct errand granted = {allocate_after_waiting, &queue, .scope.account = &rich};
    start(&refused);
    start(&granted);
    run_until_idle();
    assert_ptr_equal(heap_account(), ledger_system());
    waitq_wake_all(&queue);
    run_until_idle();
    expect_end(&refused, ERR_MEMORY, clock_ns);
    expect_end(&granted, ERR_NONE, clock_ns);
    assert_int_equal(rich.peak, MIB);
}

TEST(task_without_room_for_a_stack_starts_when_others_end) {
    static struct errand errands[2 * BUDGET_BYTES / TASK_STACK_BYTES];
    for (size_t i = 0; i < COUNT_OF(errands); i++) {
        errands[i] = (struct errand){wait_once, .wait_ns = 20 * NS_PER_MS};
        start(&errands[i]);
    }
    run_for(NS_PER_S);
    assert_int_equal(scheduler_task_count(), 0);
    assert_true(errands[COUNT_OF(errands) - 1].ended_at_ns > errands[0].ended_at_ns);
}

static uint64_t fired_at_ns;

static void note_firing(struct timer *timer) {
    (void)timer;
    fired_at_ns = clock_ns;
}

TEST(timer_fires_at_its_last_setting_unless_cancelled) {
    scheduler_init(read_fake_clock);
    struct timer timer = {.fire = note_firing};
    uint64_t due_ns = clock_ns + 2 * NS_PER_S;
    timer_set(&timer, due_ns - NS_PER_S);
    timer_set(&timer, due_ns);
    run_for(3 * NS_PER_S);
    timer_set(&timer, clock_ns + 1);
    timer_cancel(&timer);
    run_for(NS_PER_S);
    assert_int_equal(fired_at_ns, due_ns);
}

TEST(task_time_does_not_follow_a_clock_that_goes_back) {
    scheduler_init(read_fake_clock);
    uint64_t before_ns = clock_ns--;
    scheduler_note_sleep();
    assert_int_equal(task_now_ns(), before_ns);
}
