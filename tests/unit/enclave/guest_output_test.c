#include "enclave/apps/output.h"
#include "enclave/memory/ledger.h"

#include "unit.h"

TEST(guest_output_takes_memory_only_from_the_first_line_until_freed) {
    struct account account;
    account_init(&account, ledger_tenants(), "the app", MIB);
    struct guest_output output = {.account = &account};
    assert_false(guest_output_next(&output, &(struct output_position){0}, &(struct output_line){0}));
    assert_int_equal(account.used, 0);
    guest_output_add(&output, OUTPUT_STDOUT, 0, SLICE("x"));
    assert_int_equal(account.used, GUEST_OUTPUT_BYTES);
    guest_output_free(&output);
    assert_int_equal(account.used, 0);
}

TEST(guest_output_counts_a_line_as_dropped_while_its_account_is_full) {
    struct account account;
    account_init(&account, ledger_tenants(), "the app", GUEST_OUTPUT_BYTES - 1);
    DEFER(guest_output_free) struct guest_output output = {.account = &account};
    guest_output_add(&output, OUTPUT_STDOUT, 1, SLICE("lost"));
    account.limit = MIB;
    guest_output_add(&output, OUTPUT_STDERR, 2, SLICE("kept"));
    struct output_position position = {0};
    struct output_line line;
    assert_int_equal(guest_output_skip_dropped(&output, &position), 1);
    assert_true(guest_output_next(&output, &position, &line));
    assert_int_equal(line.head.stream, OUTPUT_STDERR);
    EXPECT_SLICE(slice_new(line.text, line.head.len), "kept");
}

// A line's number decides its contents, and is given as its time.
static struct slice text_of(uint64_t number, uint8_t room[GUEST_OUTPUT_LINE_MAX_BYTES]) {
    size_t len = number * 7919 % (number % 3 ? 40 : GUEST_OUTPUT_LINE_MAX_BYTES + 1);
    for (size_t i = 0; i < len; i++) {
        room[i] = (uint8_t)(number + i);
    }
    return slice_new(room, len);
}

TEST(guest_output_gives_each_line_whole_or_counts_it_as_dropped) {
    DEFER(guest_output_free) struct guest_output output = {.account = ledger_tenants()};
    struct output_position position = {0};
    uint8_t room[GUEST_OUTPUT_LINE_MAX_BYTES];
    uint64_t added = 0;
    uint64_t seen = 0;
    for (int round = 0; round < 200; round++) {
        uint64_t count = unit_random(unit_random(2) ? 10 : 300);
        for (uint64_t i = 0; i < count; i++, added++) {
            guest_output_add(&output, OUTPUT_STDOUT, added, text_of(added, room));
        }
        uint64_t dropped = guest_output_skip_dropped(&output, &position);
        assert_true(count >= 10 || !dropped);
        seen += dropped;
        for (struct output_line line; guest_output_next(&output, &position, &line); seen++) {
            assert_int_equal(line.head.time_ns, seen);
            assert_true(slice_equal(slice_new(line.text, line.head.len), text_of(seen, room)));
        }
        assert_int_equal(seen, added);
    }
}
