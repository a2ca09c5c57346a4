#include "enclave/web/message.h"

#include "enclave/guest/wasi_table.h"
#include "enclave/memory/heap.h"
#include "enclave/web/bodies.h"
#include "enclave/web/interfaces.h"
#include "enclave/web/once.h"
#include "wire/http_parser.h"
#include "wire/url.h"

#include <stdlib.h>

#define METHOD "variant{get, head, post, put, delete, connect, options, trace, patch, other: string}"
#define SCHEME "option<variant{HTTP, HTTPS, other: string}>"
#define TEXT "option<string>"
#define STATUS_MIN 200
#define STATUS_MAX 999

static result recharge(struct message *message, struct err *err) {
    size_t bytes = sizeof *message;
    for (size_t i = 0; i < PART_COUNT; i++) {
        bytes += heap_shared_bytes(message->parts[i].capacity);
    }
    charge_end(&message->charge);
    return charge_begin(&message->charge, heap_account(), bytes, err);
}

result message_new(struct message **out, struct err *err) {
    DEFER(message_freep) struct message *message = malloc(sizeof *message);
    REQUIRE_MEMORY(message, err);
    *message = (struct message){.headers = fields_empty(), .status = STATUS_MIN};
    TRY(recharge(message, err));
    *out = TAKE(message);
    return OK;
}

void message_free(struct message *message) {
    fields_free(&message->headers);
    for (size_t i = 0; i < PART_COUNT; i++) {
        buf_free(&message->parts[i]);
    }
    if (message->body) {
        pipe_drop_reading(message->body);
    }
    charge_end(&message->charge);
    free(message);
}

result message_set_part(struct message *message, enum message_part part, struct slice text, struct err *err) {
    buf_free(&message->parts[part]);
    message->parts[part].limit = text.len;
    buf_put(&message->parts[part], text);
    message->has_part[part] = true;
    TRY(buf_finish(&message->parts[part], "a request", err));
    return recharge(message, err);
}

static void drop_message(void *context, void *object) {
    (void)context;
    message_free(object);
}

const struct host_resource incoming_request_resource = {"incoming-request", drop_message};
const struct host_resource outgoing_request_resource = {"outgoing-request", drop_message};
const struct host_resource incoming_response_resource = {"incoming-response", drop_message};
const struct host_resource outgoing_response_resource = {"outgoing-response", drop_message};

result message_of(struct value handle, struct message **out, struct err *err) {
    const struct host_resource *resource = handle.type->resource->host;
    ASSERT(resource->drop == drop_message);
    void *object = NULL;
    TRY(value_resource(handle, resource, &object, err));
    *out = object;
    return OK;
}

// How a part crosses to the guest and back.
struct part_form {
    enum message_part part;
    const char *const *cases;  // for a variant: the text of each case before `other`
    size_t max_bytes;
    bool (*is_valid)(struct slice text);
};

static bool is_authority(struct slice text) {
    struct authority parsed;
    struct err why;
    return !failed(authority_parse(text, &parsed, &why));
}

static bool is_path(struct slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] <= ' ' || text.data[i] == 0x7F) {
            return false;
        }
    }
    return true;
}

static const char *const methods[] = {"GET",     "HEAD",    "POST",  "PUT",   "DELETE",
                                      "CONNECT", "OPTIONS", "TRACE", "PATCH", 0};
static const char *const schemes[] = {"http", "https", 0};
static const struct part_form method = {PART_METHOD, methods, MESSAGE_PART_MAX_BYTES, http_is_token};
static const struct part_form scheme = {PART_SCHEME, schemes, MESSAGE_PART_MAX_BYTES, http_is_token};
static const struct part_form authority = {PART_AUTHORITY, NULL, MESSAGE_PART_MAX_BYTES, is_authority};
static const struct part_form path = {PART_PATH, NULL, URL_MAX_BYTES, is_path};

static result get_part(const struct host_call *call, struct err *err) {
    const struct part_form *form = call->data;
    struct message *message = NULL;
    TRY(message_of(host_argument(call, 0), &message, err));
    struct slice text = buf_slice(&message->parts[form->part]);
    struct place place = call->result;
    if (place.type->kind == TYPE_OPTION) {
        place = place_case(place, message->has_part[form->part] ? CASE_SOME : CASE_NONE);
    }
    if (place.type && form->cases) {
        uint32_t index = 0;
        while (form->cases[index] && !slice_is(text, form->cases[index])) {
            index++;
        }
        place = place_case(place, index);
    }
    return place.type ? place_string(place, text, err) : OK;
}

static result set_part(const struct host_call *call, struct err *err) {
    const struct part_form *form = call->data;
    struct message *message = NULL;
    TRY(message_of(host_argument(call, 0), &message, err));
    struct value value = host_argument(call, 1);
    uint32_t index = 0;
    TRY(value.type->kind == TYPE_OPTION ? value_case(value, &index, &value, err) : OK);
    if (!value.type) {
        message->has_part[form->part] = false;
        place_case(call->result, CASE_OK);
        return OK;
    }
    TRY(form->cases ? value_case(value, &index, &value, err) : OK);
    DEFER(buf_free) struct buf spare = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    struct slice text = slice_from_text(value.type || !form->cases ? "" : form->cases[index]);
    TRY(value.type ? value_string(value, &spare, &text, err) : OK);
    bool is_valid = text.len <= form->max_bytes && form->is_valid(text);
    place_case(call->result, is_valid ? CASE_OK : CASE_ERROR);
    task_spend(is_valid ? text.len : 0);
    return is_valid ? message_set_part(message, form->part, text, err) : OK;
}

static result get_status(const struct host_call *call, struct err *err) {
    struct message *message = NULL;
    TRY(message_of(host_argument(call, 0), &message, err));
    place_unsigned(call->result, message->status);
    return OK;
}

static result set_status(const struct host_call *call, struct err *err) {
    struct message *message = NULL;
    TRY(message_of(host_argument(call, 0), &message, err));
    uint64_t status = value_unsigned(host_argument(call, 1));
    // A 1xx is no answer, and the client would take the next response for this request's.
    bool is_valid = status >= STATUS_MIN && status <= STATUS_MAX;
    message->status = is_valid ? (unsigned)status : message->status;
    place_case(call->result, is_valid ? CASE_OK : CASE_ERROR);
    return OK;
}

static result get_headers(const struct host_call *call, struct err *err) {
    struct message *message = NULL;
    TRY(message_of(host_argument(call, 0), &message, err));
    return fields_place_copy(call->result, &message->headers, err);
}

static result construct(const struct host_call *call, struct err *err) {
    DEFER(message_freep) struct message *message = NULL;
    TRY(message_new(&message, err));
    TRY(fields_take(host_argument(call, 0), &message->headers, err));
    TRY(call->data == &outgoing_request_resource ? message_set_part(message, PART_METHOD, SLICE("GET"), err) : OK);
    return place_resource(call->result, call->data, TAKE(message), err);
}

static result give_incoming_body(const struct host_call *call, struct message *message, struct place ok,
                                 struct err *err) {
    TRY(message->open_body ? message->open_body(message->context, err) : OK);
    TRY(bodies_place_incoming(ok, message->body, call->context, err));
    // From now on it is the body's handle that keeps the bytes coming.
    pipe_drop_reading(TAKE(message->body));
    return OK;
}

static result give_outgoing_body(const struct host_call *call, struct message *message, struct place ok,
                                 struct err *err) {
    struct body_terms terms = {.is_response = call->data == &outgoing_response_resource};
    // A length that is no number is refused when the message is sent.
    terms.has_length =
        !failed(fields_length(&message->headers, &terms.has_length, &terms.length, err)) && terms.has_length;
    DEFER(pipe_dropp) struct pipe *pipe = NULL;
    TRY(pipe_new(&pipe, err));
    message->body = pipe_hold_reading(pipe);
    return bodies_place_outgoing(ok, pipe, terms, call->context, err);
}

// The entry's data is the resource of an outgoing message, or NULL.
static result give_body(const struct host_call *call, struct err *err) {
    struct message *message = NULL;
    TRY(message_of(host_argument(call, 0), &message, err));
    struct place ok;
    if (!web_give_once(call->result, &message->has_given_body, &ok)) {
        return OK;
    }
    return (call->data ? give_outgoing_body : give_incoming_body)(call, message, ok, err);
}

// clang-format off
#define METHOD_OF(kind, name, rest, ...) {"[method]" kind "." name, "(borrow<" kind ">" rest, __VA_ARGS__}
#define GET(kind, name, type, form) METHOD_OF(kind, name, ") -> " type, get_part, .may_wait = true, .data = &(form))
#define SET(name, type, form)                                                                                          \
    METHOD_OF("outgoing-request", "set-" name, ", " type ") -> result", set_part, .may_wait = true, .data = &(form))
#define GET_PARTS(kind)                                                                                                \
    GET(kind, "method", METHOD, method), GET(kind, "scheme", SCHEME, scheme),                                          \
    GET(kind, "authority", TEXT, authority), GET(kind, "path-with-query", TEXT, path)
#define INCOMING(kind)                                                                                                 \
    METHOD_OF(kind, "headers", ") -> own<fields>", get_headers),                                                       \
    METHOD_OF(kind, "consume", ") -> result<own<incoming-body>>", give_body)
#define OUTGOING(kind, resource)                                                                                       \
    {"[constructor]" kind, "(own<fields>) -> own<" kind ">", construct, .data = &(resource)},                          \
    METHOD_OF(kind, "headers", ") -> own<fields>", get_headers),                                                       \
    METHOD_OF(kind, "body", ") -> result<own<outgoing-body>>", give_body, .data = &(resource))

static const struct host_function functions[] = {
    INCOMING("incoming-request"),
    GET_PARTS("incoming-request"),

    OUTGOING("outgoing-request", outgoing_request_resource),
    GET_PARTS("outgoing-request"),
    SET("method", METHOD, method),
    SET("scheme", SCHEME, scheme),
    SET("authority", TEXT, authority),
    SET("path-with-query", TEXT, path),

    INCOMING("incoming-response"),
    METHOD_OF("incoming-response", "status", ") -> u16", get_status),

    OUTGOING("outgoing-response", outgoing_response_resource),
    METHOD_OF("outgoing-response", "status-code", ") -> u16", get_status),
    METHOD_OF("outgoing-response", "set-status-code", ", u16) -> result", set_status),
};
// clang-format on

const struct host_interface web_messages = {
    WEB_TYPES,
    functions,
    COUNT_OF(functions),
    WASI_RESOURCES(&incoming_request_resource, &outgoing_request_resource, &incoming_response_resource,
                   &outgoing_response_resource),
};
