#include "cli/kit/units.h"

#include "unit.h"

// The texts have a bar between them.
static void expect_parsed(enum quantity quantity, const char *texts, uint64_t expected) {
    for (struct slice rest = slice_from_text(texts); rest.len;) {
        uint64_t value = 0;
        EXPECT_OK(quantity_parse(quantity, PRINTABLE(slice_take_field(&rest, '|')), &value, unit_err));
        assert_int_equal(value, expected);
    }
}

static void expect_refused(enum quantity quantity, const char *texts, enum err_code code, const char *words) {
    for (struct slice rest = slice_from_text(texts); rest.len;) {
        uint64_t value = 0;
        EXPECT_ERR(quantity_parse(quantity, PRINTABLE(slice_take_field(&rest, '|')), &value, unit_err), code, words);
    }
}

TEST(quantity_reads_a_size_in_its_usual_spellings) {
    expect_parsed(QUANTITY_SIZE, "40M|40m|40MB|40 MiB|40Mi| 40M |41943040|41_943_040|40960k|41943040 bytes", 40 * MIB);
    expect_parsed(QUANTITY_SIZE, "1.5G|1.50gb|1536M", 1536 * MIB);
    expect_parsed(QUANTITY_SIZE, ".5K|0.5005K", 512);
}

TEST(quantity_reads_a_duration_in_its_usual_spellings) {
    expect_parsed(QUANTITY_DURATION, "90|90s|90 seconds|1.5m|1m30s|1 min 30 sec|90000ms|0.025h", 90000);
}

TEST(quantity_reads_a_count_in_its_usual_spellings) {
    expect_parsed(QUANTITY_COUNT, "5000000|5_000_000|5,000,000|5M|5e6|5000k|0.005G", 5000000);
    expect_parsed(QUANTITY_COUNT, "18446744073709551615", UINT64_MAX);
}

TEST(quantity_does_not_guess_at_what_is_ambiguous) {
    expect_refused(QUANTITY_SIZE, "1,5G|1,500G|1.500.000|1G512M", ERR_MALFORMED, "is not a size, such as");
    expect_refused(QUANTITY_DURATION, "1h30|1:30|1,5s", ERR_MALFORMED, "is not a duration, such as");
    expect_refused(QUANTITY_COUNT, "1,5|1,500k|1.5", ERR_MALFORMED, "is not a whole number, such as");
}

TEST(quantity_refuses_what_is_no_number) {
    for (enum quantity quantity = QUANTITY_COUNT; quantity <= QUANTITY_DURATION; quantity++) {
        expect_refused(quantity, "| |-1|M|.|1x|0x10|1 2|nan|1e", ERR_MALFORMED, "such as");
    }
}

TEST(quantity_never_wraps) {
    expect_refused(QUANTITY_COUNT, "18446744073709551616|99999999999999999999e19", ERR_LIMIT, "too large");
    expect_refused(QUANTITY_SIZE, "16777216T", ERR_LIMIT, "too large");
    expect_refused(QUANTITY_DURATION, "18446744073709551615ms 1ms", ERR_LIMIT, "too large");
}

TEST(quantity_is_shown_in_the_largest_unit_that_fits) {
    assert_string_equal(quantity_format(QUANTITY_SIZE, 0).text, "0 B");
    assert_string_equal(quantity_format(QUANTITY_SIZE, 1023).text, "1023 B");
    assert_string_equal(quantity_format(QUANTITY_SIZE, 1536 * MIB).text, "1.5 GiB");
    assert_string_equal(quantity_format(QUANTITY_DURATION, 999).text, "999 ms");
    assert_string_equal(quantity_format(QUANTITY_DURATION, 90000).text, "90 s");
    assert_string_equal(quantity_format(QUANTITY_COUNT, UINT64_MAX).text, "18446744073709551615");
}
