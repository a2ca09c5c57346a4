#include "enclave/web/failure.h"

#include "enclave/guest/console.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/web/interfaces.h"

#include <string.h>

static result place_payload(struct place payload, const struct web_failure *failure, struct err *err) {
    if (payload.type->kind == TYPE_RECORD) {
        for (uint32_t i = 0; i < payload.type->member_count; i++) {
            place_case(place_field(payload, i), CASE_NONE);
        }
        return OK;
    }
    struct place some = place_case(payload, CASE_SOME);
    if (some.type->kind == TYPE_STRING) {
        return wasi_place_message(some, failure->why.message, err);
    }
    place_unsigned(some, failure->size);
    return OK;
}

result web_place_failure(struct place place, const struct web_failure *failure, struct err *err) {
    struct place payload = place_case(place, failure->code);
    return payload.type ? place_payload(payload, failure, err) : OK;
}

result web_fail_stream(struct wasi_stream_use use, const struct web_failure *failure, struct err *err) {
    *err = failure->why;
    return wasi_stream_fail(use, (struct wasi_cause){&web_errors, failure->code, failure->size}, err);
}

void web_log_failure(const struct guest_call *call, const char *what, const struct web_failure *failure) {
    struct err line = failure->why;
    err_prefix(&line, "%s failed", what);
    console_add_line(call, OUTPUT_HTTP, slice_from_text(line.message));
}

result web_explain_code(struct value code, struct err *err) {
    uint32_t index = 0;
    TRY(value_case(code, &index, NULL, err));
    return FAIL(err, ERR_TRAP, "the guest answered with the error %s", PRINTABLE(code.type->members[index].name));
}

static result http_error_code(const struct host_call *call, struct err *err) {
    const struct wasi_error *error = NULL;
    TRY(wasi_read_error(host_argument(call, 0), &error, err));
    if (error->cause.interface != &web_errors) {
        return wasi_answer_none(call, err);
    }
    struct web_failure failure = {error->cause.code, error->cause.size};
    memcpy(failure.why.message, error->message, sizeof error->message);
    return web_place_failure(place_case(call->result, CASE_SOME), &failure, err);
}

const struct host_interface web_errors = {
    WEB_TYPES,
    WASI_FUNCTIONS(
        {"http-error-code", "(borrow<error>) -> option<" WEB_ERROR_CODE ">", http_error_code, .may_wait = true}),
};
