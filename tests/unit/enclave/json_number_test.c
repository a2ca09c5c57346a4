#include "enclave/json/number.h"

#include "unit.h"

#include <float.h>
#include <math.h>

static void expect_written(double value, bool is_single, const char *expected) {
    DEFER(buf_free) struct buf out = buf_with_limit(KIB);
    json_float(&out, value, is_single);
    EXPECT_SLICE(buf_slice(&out), expected);
}

TEST(json_floats_are_written_with_few_digits) {
    expect_written(0.1, false, "0.1");
    expect_written(0.1F, true, "0.1");
    expect_written(0.1 + 0.2, false, "0.30000000000000004");
    expect_written(3, false, "3.0");
    expect_written(-0.0, true, "-0.0");
    expect_written(1e100, false, "1e+100");
    expect_written(DBL_TRUE_MIN, false, "5e-324");
    expect_written(FLT_TRUE_MIN, true, "1e-45");
    expect_written(-DBL_MAX, false, "-1.7976931348623157e+308");
    expect_written(FLT_MAX, true, "3.4028235e+38");
}

TEST(json_floats_that_are_not_finite_become_null) {
    expect_written(NAN, false, "null");
    expect_written(-INFINITY, true, "null");
}

static void expect_round_trip(double value, bool is_single) {
    DEFER(buf_free) struct buf out = buf_with_limit(KIB);
    double read = 0;
    json_float(&out, value, is_single);
    assert_true(!isfinite(value) || (json_number_to_float(buf_slice(&out), is_single, &read) && read == value));
}

TEST(json_floats_of_any_bits_read_back_the_same) {
    for (int round = 0; round < 20000; round++) {
        union {
            uint32_t words[2];
            float single;
            double wide;
        } bits = {{(uint32_t)unit_random(1ULL << 32), (uint32_t)unit_random(1ULL << 32)}};
        expect_round_trip(bits.single, true);
        expect_round_trip(bits.wide, false);
    }
}

TEST(json_rounds_an_f32_once) {
    // Just above half way between two f32s, but exactly half way as the nearest f64.
    double value = 0;
    assert_true(json_number_to_float(SLICE("1.00000005960464477539062500001"), true, &value));
    assert_true(value == 1 + FLT_EPSILON);
}

TEST(json_refuses_a_float_that_overflows) {
    double value = 0;
    assert_false(json_number_to_float(SLICE("1e39"), true, &value));
    assert_true(json_number_to_float(SLICE("1e39"), false, &value));
    assert_false(json_number_to_float(SLICE("-1e309"), false, &value));
}

TEST(json_integers_are_exact_to_64_bits) {
    struct json_integer integer;
    assert_true(json_number_to_integer(SLICE("-18446744073709551615"), &integer));
    assert_true(integer.is_negative && integer.magnitude == UINT64_MAX);
    assert_false(json_number_to_integer(SLICE("18446744073709551616"), &integer));
    assert_false(json_number_to_integer(SLICE("1.0"), &integer));

    DEFER(buf_free) struct buf out = buf_with_limit(KIB);
    json_s64(&out, INT64_MIN);
    json_s64(&out, INT64_MAX);
    EXPECT_SLICE(buf_slice(&out), "-9223372036854775808,9223372036854775807");
}
