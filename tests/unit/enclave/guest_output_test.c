#include "enclave/guest/output.h"
#include "enclave/memory/ledger.h"

#include "unit.h"

TEST(guest_output_takes_memory_only_from_the_first_write_until_freed) {
    struct account account;
    account_init(&account, ledger_tenants(), "the app", MIB);
    struct guest_output output = {.account = &account};
    guest_output_write(&output, SLICE(""));
    assert_int_equal(account.used, 0);
    guest_output_write(&output, SLICE("x"));
    assert_int_equal(account.used, GUEST_OUTPUT_BYTES);
    guest_output_free(&output);
    assert_int_equal(account.used, 0);
}

TEST(guest_output_keeps_nothing_while_its_account_is_full) {
    struct account account;
    account_init(&account, ledger_tenants(), "the app", GUEST_OUTPUT_BYTES - 1);
    DEFER(guest_output_free) struct guest_output output = {.account = &account};
    DEFER(buf_free) struct buf read = buf_with_limit(KIB);
    guest_output_write(&output, SLICE("lost"));
    account.limit = MIB;
    guest_output_write(&output, SLICE("kept"));
    guest_output_read(&output, &(uint64_t){0}, &read);
    EXPECT_SLICE(buf_slice(&read), "kept");
}

TEST(guest_output_gives_the_newest_bytes_that_a_reader_has_not_seen) {
    DEFER(guest_output_free) struct guest_output output = {.account = ledger_tenants()};
    uint64_t position = 0;
    for (int round = 0; round < 200; round++) {
        DEFER(buf_free) struct buf unseen = buf_with_limit(MIB);
        DEFER(buf_free) struct buf read = buf_with_limit(MIB);
        for (uint64_t writes = unit_random(4); writes; writes--) {
            size_t start = unseen.len;
            for (uint64_t left = unit_random(unit_random(2) ? 100 : 2 * GUEST_OUTPUT_BYTES) + 1; left; left--) {
                buf_put_u8(&unseen, (uint8_t)unit_random(256));
            }
            guest_output_write(&output, slice_new(unseen.data + start, unseen.len - start));
        }
        guest_output_read(&output, &position, &read);
        buf_drop(&unseen, unseen.len - min_u64(unseen.len, GUEST_OUTPUT_BYTES));
        assert_true(slice_equal(buf_slice(&read), buf_slice(&unseen)));
    }
}
