#include "wire/json_scan.h"

#include "unit.h"

#define REPLY "{ \"a\":\"\\\\\\\"value\\\":1}\", \"b\":{\"value\":[2]}, \"value\" : [ 1.50e300 , {\"]\":0} ] }"

TEST(json_scan_finds_a_members_exact_text_past_lookalikes) {
    struct slice value = {0};
    assert_true(json_scan_member(SLICE(REPLY), "value", &value));
    EXPECT_SLICE(value, "[ 1.50e300 , {\"]\":0} ]");
    assert_true(json_scan_first(value, &value));
    EXPECT_SLICE(value, "1.50e300");
    assert_false(json_scan_member(SLICE(REPLY), "val", &value));
    assert_false(json_scan_first(SLICE("[ ]"), &value));
}

TEST(json_scan_gives_no_value_from_a_reply_that_is_cut_short) {
    for (size_t len = 0; len < strlen(REPLY); len++) {
        struct slice value = {0};
        assert_false(json_scan_member(slice_new(REPLY, len), "value", &value));
    }
}
