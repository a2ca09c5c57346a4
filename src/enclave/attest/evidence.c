#include "enclave/attest/evidence.h"

#include "attest/quote.h"
#include "enclave/edge/request.h"
#include "enclave/platform/platform.h"

_Static_assert(EVIDENCE_REPORT_DATA_BYTES == SGX_REPORT_DATA_BYTES, "the report holds all of the caller's data");

// Appends the host's answer.
static result ask_host(enum abi_kind kind, struct slice question, struct buf *answer, struct err *err) {
    DEFER(request_freep) struct request *request = NULL;
    TRY(request_new(&request, err));
    request_send(request, (struct abi_message){.kind = kind}, question);
    struct completion done;
    TRY(request_wait(request, &done, err));
    REQUIRE(done.status == ABI_OK, err, ERR_IO, "%s", abi_status_text(done.status));
    buf_put(answer, done.payload);
    return buf_finish(answer, "the host's answer", err);
}

static result check_quote(struct slice bytes, const uint8_t report[SGX_REPORT_BYTES], struct err *err) {
    struct quote quote;
    struct err reason;
    REQUIRE(!failed(quote_parse(bytes, &quote, &reason)), err, ERR_HOST, "the host's answer is not a quote");
    // Without SGX, the rest of the report is the host's to make up.
    bool is_ours = platform_is_sgx() ? slice_equal(quote.sgx.bytes, slice_new(report, SGX_REPORT_BODY_BYTES))
                                     : slice_equal(quote.report_data,
                                                   slice_new(report + SGX_REPORT_DATA_OFFSET, SGX_REPORT_DATA_BYTES));
    REQUIRE(quote.tee == TEE_SGX && is_ours, err, ERR_HOST, "the host answered with a quote of another report");
    return OK;
}

static result get_quote(const uint8_t report_data[EVIDENCE_REPORT_DATA_BYTES], struct buf *quote, struct err *err) {
    // Asked each time, since Intel's quoting enclave can be updated while we run.
    DEFER(buf_free) struct buf target = buf_with_limit(SGX_TARGET_BYTES);
    if (platform_is_sgx()) {
        TRY(ask_host(ABI_QUOTE_TARGET, SLICE(""), &target, err));
    }
    uint8_t report[SGX_REPORT_BYTES];
    TRY(platform_report(buf_slice(&target), report_data, report, err));
    TRY(ask_host(ABI_QUOTE, SLICE_OF(report), quote, err));
    return check_quote(buf_slice(quote), report, err);
}

result evidence_quote(const uint8_t report_data[EVIDENCE_REPORT_DATA_BYTES], struct buf *quote, struct err *err) {
    DEFER(buf_free) struct buf checked = buf_with_limit(EVIDENCE_QUOTE_MAX_BYTES);
    TRY_CTX(get_quote(report_data, &checked, err), err, "cannot get a quote");
    buf_put(quote, buf_slice(&checked));
    return buf_finish(quote, "the quote", err);
}
