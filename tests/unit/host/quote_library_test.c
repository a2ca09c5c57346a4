#include "host/quote_library.h"

#include "unit.h"

TEST(quote_library_says_why_it_cannot_be_loaded) {
    struct quote_library library;
    EXPECT_ERR(quote_library_load("build/tests/missing.so", &library, unit_err), ERR_NOT_FOUND, "missing.so");
    EXPECT_ERR(quote_library_load("libm.so.6", &library, unit_err), ERR_UNSUPPORTED, "lacks the sgx_qe_ functions");
}

TEST(quote_library_names_its_enclave_and_signs_a_report) {
    struct quote_library library;
    DEFER(buf_free) struct buf out = buf_with_limit(KIB);
    EXPECT_OK(quote_library_load(STAND_IN, &library, unit_err));
    EXPECT_OK(quote_library_target(&library, &out, unit_err));
    assert_true(out.len == SGX_TARGET_BYTES && out.data[SGX_TARGET_BYTES - 1] == 'T');
    buf_clear(&out);
    const uint8_t report[SGX_REPORT_BYTES] = "a report";
    EXPECT_OK(quote_library_sign(&library, report, &out, unit_err));
    assert_true(slice_equal(buf_slice(&out), slice_new(report, SGX_REPORT_BODY_BYTES)));
}

TEST(quote_library_reports_intels_code_and_an_oversized_quote) {
    struct quote_library library;
    DEFER(buf_free) struct buf roomy = buf_with_limit(KIB);
    DEFER(buf_free) struct buf small = buf_with_limit(SGX_REPORT_BODY_BYTES - 1);
    const uint8_t report[SGX_REPORT_BYTES] = {0};
    EXPECT_OK(quote_library_load(STAND_IN, &library, unit_err));
    EXPECT_ERR(quote_library_sign(&library, report, &roomy, unit_err), ERR_IO, "sgx_qe_get_quote failed with 0xe002");
    EXPECT_ERR(quote_library_sign(&library, report, &small, unit_err), ERR_LIMIT, "the quote");
}
