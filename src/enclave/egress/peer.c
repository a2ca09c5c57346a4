#include "enclave/egress/peer.h"

#include "attest/verify.h"
#include "enclave/clock/clock.h"
#include "enclave/egress/collateral_source.h"
#include "enclave/platform/tally.h"
#include "enclave/task/task.h"
#include "enclave/trust/posture.h"

#include <openssl/ssl.h>

#define VERIFY_STEP_COST_NS TASK_SLICE_NS

static bool simulated_peers_count;
static unsigned accepted_tcb;

// They are attested in one order, so that the order of the options locks nobody.
static result accept_statuses(struct slice names, struct err *err) {
    while (names.len) {
        struct slice name = slice_take_field(&names, '\n');
        enum tcb_status status = TCB_REVOKED;
        REQUIRE(tcb_status_parse(name, &status) && status != TCB_REVOKED, err, ERR_MALFORMED,
                "--accept-peer-tcb: '%s' is not one of Intel's statuses other than Revoked, such as SWHardeningNeeded",
                PRINTABLE(name));
        accepted_tcb |= TCB_BIT(status);
    }
    DEFER(buf_free) struct buf list = buf_with_limit(KIB);
    for (enum tcb_status status = TCB_UP_TO_DATE + 1; status < TCB_STATUS_COUNT; status++) {
        if (accepted_tcb & TCB_BIT(status)) {
            buf_printf(&list, "%s%s", list.len ? "," : "", tcb_status_name(status));
        }
    }
    posture_add("peer_tcb", buf_slice(&list));
    return buf_finish(&list, "the list of statuses", err);
}

result peer_init(const struct peer_options *options, struct err *err) {
    simulated_peers_count = options->allows_simulated;
    posture_add("simulated_peers", simulated_peers_count ? SLICE("allowed") : SLICE(""));
    TRY(accept_statuses(options->accepted_tcb, err));
    TRY_CTX(collateral_source_init(options->collateral, err), err, "--collateral");
    return OK;
}

static result step(struct err *err) {
    return task_step(VERIFY_STEP_COST_NS, err);
}

static result verify_signature(const struct quote *quote, struct err *err) {
    DEFER(collateral_loan_endp) struct collateral_loan *loan = NULL;
    if (quote_is_simulated(quote)) {
        REQUIRE(simulated_peers_count, err, ERR_DENIED,
                "its quote is simulated, and this server was not started with --allow-simulated-peers");
    } else {
        TRY(collateral_source_lend(quote, &loan, err));
    }
    struct verify_options options = {
        .root = &intel_root,
        .now_s = clock_wall_ns() / NS_PER_S,
        .accepted_tcb = accepted_tcb,
        .allow_simulated = simulated_peers_count,
        .step = step,
    };
    struct verdict verdict;
    TRY(quote_verify(quote, loan ? collateral_loan_contents(loan) : NULL, &options, &verdict, err));
    if (loan) {
        collateral_loan_approve(loan, verdict.expires_s - min_u64(verdict.expires_s, options.now_s));
    }
    return step(err);
}

result peer_verify(const struct ratls_message *evidence, SSL *connection, enum ratls_mode mode,
                   const uint8_t context[RATLS_CONTEXT_BYTES], struct err *err) {
    TRY(clock_check(err));
    struct quote quote;
    TRY(quote_parse(buf_slice(&evidence->quote), &quote, err));
    tally.quotes_checked++;
    TRY(verify_signature(&quote, err));
    TRY(ratls_check_binding(evidence, connection, mode, context, clock_wall_ns() / NS_PER_S, &quote, err));
    struct slice profile;
    REQUIRE(quote_is_simulated(&quote) ||
                !ratls_claim(SSL_get0_peer_certificate(connection), OID_IMAGE_PROFILE, &profile) ||
                slice_is(profile, "production"),
            err, ERR_DENIED, "its certificate says that it is a '%s' image", PRINTABLE(profile));
    return OK;
}
