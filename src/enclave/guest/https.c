#include "enclave/guest/https.h"

#include "enclave/apps/usage.h"
#include "enclave/egress/fetch.h"
#include "enclave/guest/call.h"
#include "enclave/guest/https_policy.h"
#include "enclave/task/task.h"

#include <inttypes.h>

#define BYTES "list<u8>"
#define HEADERS "list<tuple<string, string>>"
#define METHOD "enum{get, post, put, delete, patch, head, options}"
#define BASIC_FIELDS "method: " METHOD ", url: string, headers: " HEADERS ", body: option<" BYTES ">"
#define TRUST_FIELDS "ratls: option<" HTTPS_POLICY_TYPE ">, ca-roots-der: option<list<" BYTES ">>"
#define RESPONSE "record{status: u16, headers: " HEADERS ", body: " BYTES "}"

// Every shape of `fetch` has its fields in these orders. The older ones end before FIELD_RATLS.
enum {
    FIELD_METHOD,
    FIELD_URL,
    FIELD_HEADERS,
    FIELD_BODY,
    FIELD_RATLS,
    FIELD_ROOTS,
};

enum {
    RESPONSE_STATUS,
    RESPONSE_HEADERS,
    RESPONSE_BODY,
};

static const char *const methods[] = {"GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS"};

static result read_method(struct value value, const char **method, struct err *err) {
    uint32_t index = 0;
    if (value.type->kind == TYPE_ENUM) {
        TRY(value_case(value, &index, NULL, err));
    } else {
        index = (uint32_t)value_unsigned(value);
    }
    REQUIRE(index < COUNT_OF(methods), err, ERR_MALFORMED, "there is no method number %" PRIu32, index);
    *method = methods[index];
    return OK;
}

static result read_start(struct value fields, struct outgoing *request, struct slice *body, struct err *err) {
    const char *method = NULL;
    TRY(read_method(value_field(fields, FIELD_METHOD), &method, err));
    uint32_t has_body = 0;
    struct value bytes;
    TRY(value_case(value_field(fields, FIELD_BODY), &has_body, &bytes, err));
    if (has_body) {
        TRY(value_bytes(bytes, body, err));
    }
    DEFER(buf_free) struct buf spare = buf_with_limit(URL_MAX_BYTES);
    struct slice url;
    TRY(value_string(value_field(fields, FIELD_URL), &spare, &url, err));
    return outgoing_begin(request, method, url, has_body ? &(uint64_t){body->len} : NULL, err);
}

static result read_headers(struct value value, struct outgoing *request, struct err *err) {
    DEFER(buf_free) struct buf spare_name = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    DEFER(buf_free) struct buf spare_text = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    struct value_list headers;
    TRY(value_list(value, &headers, err));
    for (uint32_t i = 0; i < headers.count; i++) {
        struct value header = value_element(headers, i);
        struct slice name;
        struct slice text;
        TRY(value_string(value_field(header, 0), &spare_name, &name, err));
        TRY(value_string(value_field(header, 1), &spare_text, &text, err));
        TRY(outgoing_add_header(request, name, text, err));
    }
    return outgoing_end(request, err);
}

static result read_trust(struct value fields, struct slice roots[OUTGOING_ROOTS_MAX], struct peer_policy *policy,
                         struct trust *trust, struct err *err) {
    uint32_t is_given = 0;
    struct value given;
    TRY(value_case(value_field(fields, FIELD_RATLS), &is_given, &given, err));
    if (is_given) {
        TRY_CTX(https_policy_read(given, policy, err), err, "the ratls policy");
        trust->policy = policy;
    }
    TRY(value_case(value_field(fields, FIELD_ROOTS), &is_given, &given, err));
    if (!is_given) {
        return OK;
    }
    struct value_list list;
    TRY(value_list(given, &list, err));
    REQUIRE(list.count <= OUTGOING_ROOTS_MAX, err, ERR_LIMIT, "ca-roots-der has more roots than the limit of %d",
            OUTGOING_ROOTS_MAX);
    for (uint32_t i = 0; i < list.count; i++) {
        TRY(value_bytes(value_element(list, i), &roots[i], err));
    }
    *trust = (struct trust){.has_own_roots = true, .roots = roots, .root_count = list.count, .policy = trust->policy};
    return OK;
}

static void count_request(struct guest_usage *usage, bool is_attested, size_t body_bytes) {
    *(is_attested ? &usage->https_ratls_calls : &usage->https_plain_calls) += 1;
    *(is_attested ? &usage->https_ratls_bytes : &usage->https_plain_bytes) += body_bytes;
}

// The body and the roots stay in guest memory, which does not move until the result is written.
static result send_request(const struct guest_call *guest, struct value fields, struct transfer *transfer,
                           struct fetched *response, struct err *err) {
    DEFER(outgoing_free) struct outgoing request = {0};
    struct slice roots[OUTGOING_ROOTS_MAX];
    DEFER(peer_policy_free) struct peer_policy policy = {0};
    struct slice body = {0};
    TRY(read_start(fields, &request, &body, err));
    TRY(read_headers(value_field(fields, FIELD_HEADERS), &request, err));
    if (fields.type->member_count > FIELD_RATLS) {
        TRY(read_trust(fields, roots, &policy, &request.trust, err));
    }
    result fetched = fetch(transfer, guest->egress, &request, body, response, err);
    count_request(guest->usage, request.trust.policy, failed(fetched) ? 0 : body.len + response->body_len);
    return fetched;
}

static result place_headers(struct place place, struct slice headers, struct err *err) {
    struct slice name;
    struct slice text;
    size_t count = 0;
    for (struct slice rest = headers; http_headers_take(&rest, &name, &text);) {
        count++;
    }
    struct place_list list;
    TRY(place_list(place, count, &list, err));
    for (uint32_t i = 0; http_headers_take(&headers, &name, &text); i++) {
        TRY(place_string(place_field(place_element(list, i), 0), name, err));
        TRY(place_string(place_field(place_element(list, i), 1), text, err));
    }
    return OK;
}

static result place_response(struct place place, struct fetched *response, struct err *err) {
    place_unsigned(place_field(place, RESPONSE_STATUS), response->status);
    TRY(place_headers(place_field(place, RESPONSE_HEADERS), buf_slice(&response->headers), err));
    struct place_list body;
    TRY(place_list(place_field(place, RESPONSE_BODY), response->body_len, &body, err));
    return fetched_move_body(response, place_list_bytes(body), err);
}

static result answer(const struct host_call *call, struct value fields, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_FETCH);
    const struct guest_call *guest = call->context;
    struct transfer transfer = {0};
    DEFER(fetched_free) struct fetched response = {0};
    result outcome = send_request(guest, fields, &transfer, &response, err);
    if (!failed(outcome)) {
        return place_response(place_case(call->result, CASE_OK), &response, err);
    }
    if (outcome.code == ERR_TRAP) {
        return outcome;
    }
    // The guest may need this memory to take the error.
    fetched_free(&response);
    transfer_note_outcome(&transfer, err);
    struct err refusal = *err;
    // A guest is told that its fetch failed, but not that its own call is over.
    TRY(task_step(0, err));
    return place_string(place_case(call->result, CASE_ERROR), slice_from_text(refusal.message), err);
}

static result fetch_record(const struct host_call *call, struct err *err) {
    return answer(call, host_argument(call, 0), err);
}

static result fetch_arguments(const struct host_call *call, struct err *err) {
    return answer(call, call->arguments, err);
}

// Two earlier shapes were published under the same name and version.
static const struct host_function functions[] = {
    {"fetch", "(record{" BASIC_FIELDS ", " TRUST_FIELDS "}) -> result<" RESPONSE ", string>", fetch_record,
     .may_wait = true},
    {"fetch", "(record{" BASIC_FIELDS "}) -> result<" RESPONSE ", string>", fetch_record, .may_wait = true},
    {"fetch", "(u32, string, " HEADERS ", option<" BYTES ">) -> result<tuple<u16, " HEADERS ", " BYTES ">, string>",
     fetch_arguments, .may_wait = true},
};

const struct host_interface enclave_os_https = {
    .name = "privasys:enclave-os/https@0.1.0",
    .functions = functions,
    .function_count = COUNT_OF(functions),
};
