// Gives tests the verifier with a time and a root of their choice. Each line of input is a JSON object with `quote` in
// hex, `collateral` as text, `now`, `accepted` (a set of TCB_BITs), and perhaps `root`. Each gets a line of JSON back.
#include "attest/fields.h"
#include "attest/verify.h"
#include "wire/json_write.h"

#include <stdio.h>

#define LINE_MAX_BYTES (2 * MIB)

static uint64_t steps_left;

static result step(struct err *err) {
    REQUIRE(steps_left--, err, ERR_CANCELLED, "out of steps");
    return OK;
}

static result check(struct slice line, struct buf *out, struct err *err) {
    DEFER(fields_free) struct json_object *job = NULL;
    TRY(fields_parse(line, LINE_MAX_BYTES, "the line", &job, err));
    DEFER(buf_free) struct buf bytes = buf_with_limit(LINE_MAX_BYTES);
    size_t len = fields_text(job, "quote").len / 2;
    struct root_pin root;
    struct verify_options options = {.step = step};
    options.root = fields_hex(job, "root", root.key_hash, sizeof root) ? &root : &intel_root;
    uint64_t accepted = 0;
    ASSERT(fields_hex(job, "quote", buf_extend(&bytes, len), len) && fields_number(job, "now", &options.now_s) &&
           fields_number(job, "accepted", &accepted) && fields_number(job, "steps", &steps_left));
    options.accepted_tcb = (unsigned)accepted;

    struct quote quote;
    struct verdict verdict;
    DEFER(collateral_free) struct collateral collateral = {0};
    TRY(quote_parse(buf_slice(&bytes), &quote, err));
    TRY(collateral_parse(fields_text(job, "collateral"), &collateral, err));
    TRY(quote_verify(&quote, &collateral, &options, &verdict, err));
    json_member_text(out, "status", tcb_status_name(verdict.tcb_status));
    json_member_text(out, "advisories", verdict.advisories);
    json_member_u64(out, "expires", verdict.expires_s);
    json_key(out, "measurement");
    json_hex(out, quote.measurement);
    json_key(out, "report_data");
    json_hex(out, quote.report_data);
    return OK;
}

int main(void) {
    DEFER(freep) char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        DEFER(buf_free) struct buf out = buf_with_limit(64 * KIB);
        struct err err = {0};
        json_open(&out, '{');
        if (failed(check(slice_from_text(line), &out, &err))) {
            json_member_text(&out, "error", err.message);
        }
        json_close(&out, '}');
        ASSERT(printf("%.*s\n", (int)out.len, out.data) > 0 && fflush(stdout) == 0);
    }
    return 0;
}
