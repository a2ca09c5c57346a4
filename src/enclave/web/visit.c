#include "enclave/web/visit.h"

#include "base/utf8.h"
#include "enclave/files/files.h"
#include "enclave/guest/call.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/web/interfaces.h"
#include "wire/url.h"

#define HANDLER "wasi:http/incoming-handler@0.2.0/handle"
#define PREFIX_HEADER "x-forwarded-prefix"

// The visit outlives the instance, so there is nothing to free.
static const struct host_resource outparam_resource = {"response-outparam"};

static bool is_own(const struct member *parameter, const struct host_resource *resource) {
    return parameter->type->kind == TYPE_OWN && parameter->type->resource->host == resource;
}

const struct component_export *visit_find_handler(const struct component *component) {
    const struct component_export *handler = component_find_export(component, SLICE(HANDLER));
    const struct type *parameters = handler ? handler->type.parameters : NULL;
    bool fits = handler && !handler->type.result && parameters->member_count == 2 &&
                is_own(&parameters->members[0], &incoming_request_resource) &&
                is_own(&parameters->members[1], &outparam_resource);
    return fits ? handler : NULL;
}

static result pass_upload(struct visit *visit, struct err *err) {
    struct pipe *upload = visit->upload;
    DEFER(exchange_end_bulk) struct exchange *bulk = exchange_begin_bulk(visit->exchange);
    for (;;) {
        while (!pipe_room(upload)) {
            TRY(nudge_wait(&visit->upload_nudge, NO_DEADLINE, err));
        }
        struct slice piece;
        TRY(exchange_read(bulk, &piece, err));
        if (!piece.len) {
            pipe_finish(upload);
            return OK;
        }
        TRY(pipe_write(upload, piece, err));
    }
}

static void read_upload(void *argument) {
    TASK_ACTIVITY(ACTIVITY_HTTP);
    struct visit *visit = argument;
    struct web_failure failure = {0};
    result passed = pass_upload(visit, &failure.why);
    failure.code = passed.code == ERR_TIMEOUT     ? WEB_READ_TIMEOUT
                   : passed.code == ERR_MALFORMED ? WEB_PROTOCOL_ERROR
                   : passed.code == ERR_MEMORY    ? WEB_INTERNAL_ERROR
                                                  : WEB_CONNECTION_TERMINATED;
    pipe_break(visit->upload, &failure);
    visit->reader = NULL;
}

// It may run on the guest's fiber.
static result open_upload(void *context, struct err *err) {
    struct visit *visit = context;
    if (!exchange_has_whole_body(visit->exchange)) {
        visit->upload->writer = &visit->upload_nudge;
        return task_group_spawn(&visit->helpers, visit->scope, read_upload, visit, &visit->reader, err);
    }
    struct slice body;
    TRY(exchange_read(visit->exchange, &body, err));
    TRY(pipe_write(visit->upload, body, err));
    pipe_finish(visit->upload);
    return OK;
}

// Guests build URLs from these two, and trust the server to have checked them (RFC 9112, 3.2).
static result check_target(const struct exchange *exchange, struct err *err) {
    const struct http_head *head = exchange_head(exchange);
    struct slice method = slice_from_text(head->method);
    struct slice path = exchange->path;
    REQUIRE(!slice_is(method, "CONNECT"), err, ERR_UNSUPPORTED, "CONNECT is not supported");
    REQUIRE(!path.len || path.data[0] == '/' || (slice_is(head->target, "*") && slice_is(method, "OPTIONS")), err,
            ERR_MALFORMED, "the request's target is neither a path nor an https:// URL");
    if (exchange->host.len || !head->is_http_1_0) {
        TRY_CTX(authority_parse(exchange->host, &(struct authority){0}, err), err, "the request's Host");
    }
    return OK;
}

static result describe_target(const struct visit *visit, struct message *request, struct err *err) {
    const struct exchange *exchange = visit->exchange;
    const struct http_head *head = exchange_head(exchange);
    TRY(check_target(exchange, err));
    struct slice path = exchange->path;
    slice_take_up_to(&path, visit->prefix.len);
    DEFER(buf_free) struct buf target = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    buf_put(&target, path.len ? path : SLICE("/"));
    buf_put_text(&target, slice_contains(head->target, '?') ? "?" : "");
    buf_put(&target, exchange->query);
    TRY(buf_finish(&target, "the request's path", err));
    REQUIRE(utf8_is_valid(buf_slice(&target)), err, ERR_MALFORMED, "the request's path is not UTF-8");
    TRY(message_set_part(request, PART_METHOD, slice_from_text(head->method), err));
    TRY(message_set_part(request, PART_SCHEME, SLICE("https"), err));
    TRY(exchange->host.len ? message_set_part(request, PART_AUTHORITY, exchange->host, err) : OK);
    return message_set_part(request, PART_PATH, buf_slice(&target), err);
}

static result describe_headers(const struct visit *visit, struct fields *headers, struct err *err) {
    const char *const hidden[] = {PREFIX_HEADER, visit->hidden_header, NULL};
    fields_add_head(headers, exchange_head(visit->exchange), hidden);
    if (visit->prefix.len) {
        fields_add_received(headers, SLICE(PREFIX_HEADER), visit->prefix);
    }
    return fields_finish(headers, err);
}

static result write_arguments(void *context, struct place arguments, struct err *err) {
    struct visit *visit = context;
    DEFER(message_freep) struct message *request = NULL;
    TRY(message_new(&request, err));
    TRY(describe_target(visit, request, err));
    TRY(describe_headers(visit, &request->headers, err));
    TRY(pipe_new(&visit->upload, err));
    visit->upload->is_sent = true;
    request->body = pipe_hold_reading(visit->upload);
    request->open_body = open_upload;
    request->context = visit;
    // Later, the response might already be on its way.
    TRY(exchange_invite_body(visit->exchange, err));
    TRY(place_resource(place_field(arguments, 0), &incoming_request_resource, TAKE(request), err));
    return place_resource(place_field(arguments, 1), &outparam_resource, visit, err);
}

static result read_result(void *context, struct value returned, struct err *err) {
    (void)context, (void)returned, (void)err;
    return OK;
}

static result send_head(struct visit *visit, struct err *err) {
    struct message *response = visit->response;
    struct pipe *body = response->body;
    struct stream_head head = {response->status, .may_end_at_close = true};
    TRY_CTX(fields_length(&response->headers, &head.has_length, &head.length, err), err, "the guest's response");
    bool sends_body = exchange_sends_body(visit->exchange, response->status);
    REQUIRE(body || !head.length || !sends_body, err, ERR_TRAP,
            "the guest's response has a Content-Length but no body");
    if (sends_body && (!body || body->state == PIPE_FINISHED)) {
        head.has_length = true;
        head.length = body ? body->len : 0;
    }
    DEFER(buf_free) struct buf fields = buf_with_limit(2 * HTTP_HEAD_MAX_BYTES);
    for (struct slice rest = buf_slice(&response->headers.lines), name, value;
         http_headers_take(&rest, &name, &value);) {
        head.has_date = head.has_date || slice_is_nocase(name, "date");
        if (!slice_is_nocase(name, "content-length")) {
            http_put_header(&fields, name, value);
        }
    }
    TRY(buf_finish(&fields, "the response's headers", err));
    head.fields = buf_slice(&fields);
    if (body && sends_body) {
        head.first = pipe_take(body, HTTP_CHUNK_MAX_BYTES);
    } else if (body) {
        // As if the client had left: an endless body must not hold up the connection.
        pipe_drop_reading(TAKE(response->body));
    }
    return exchange_stream_begin(visit->exchange, &head, err);
}

static result check_unbroken(const struct visit *visit, struct err *err) {
    const struct pipe *body = visit->response->body;
    if (!body || body->state != PIPE_BROKEN) {
        return OK;
    }
    // In answer to HEAD, and with 304, the length is that of a body which is not there (RFC 9110, 8.6).
    REQUIRE(body->failure.code == WEB_RESPONSE_BODY_SIZE &&
                !exchange_sends_body(visit->exchange, visit->response->status),
            err, ERR_TRAP, "%s", body->failure.why.message);
    return OK;
}

static result send_response(struct visit *visit, struct err *err) {
    TRY(check_unbroken(visit, err));
    TRY(send_head(visit, err));
    struct pipe *body = visit->response->body;
    while (body && (body->len || body->state == PIPE_OPEN)) {
        TRY(body->len ? exchange_stream_write(visit->exchange, pipe_take(body, TASK_STEP_BYTES), err)
                      : nudge_wait(&visit->response_nudge, NO_DEADLINE, err));
    }
    return check_unbroken(visit, err);
}

static void write_response(void *argument) {
    TASK_ACTIVITY(ACTIVITY_HTTP);
    struct visit *visit = argument;
    if (!failed(send_response(visit, &visit->refusal))) {
        visit->refusal.code = ERR_NONE;
        exchange_stream_end(visit->exchange);
    } else if (visit->exchange->has_replied) {
        exchange_stream_break(visit->exchange, visit->refusal.message);
    }
    message_free(TAKE(visit->response));
}

// The guest has waited, or used up its slice, with its response set.
static void start_writer(struct timer *timer) {
    struct visit *visit = CONTAINER_OF(timer, struct visit, starting);
    visit->has_writer = true;
    if (failed(task_group_spawn(&visit->helpers, visit->scope, write_response, visit, NULL, &visit->refusal))) {
        message_free(TAKE(visit->response));
    }
}

static result outparam_set(const struct host_call *call, struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &outparam_resource, &object, err));
    struct visit *visit = object;
    uint32_t index = 0;
    struct value answer;
    TRY(value_case(host_argument(call, 1), &index, &answer, err));
    if (index == CASE_ERROR) {
        ignore(web_explain_code(answer, &visit->refusal));  // it is for the client, and the guest goes on
        return OK;
    }
    // The response can leave before the call ends, and must not vouch for files that a crash would take back.
    const struct guest_call *guest = call->context;
    TRY(files_sync(guest->files, err));
    TRY(message_of(answer, &visit->response, err));
    if (visit->response->body) {
        visit->response->body->is_sent = true;
        visit->response->body->reader = &visit->response_nudge;
        if (!exchange_sends_body(visit->exchange, visit->response->status)) {
            pipe_discard(visit->response->body);
        }
    }
    timer_set(&visit->starting, task_now_ns());
    return OK;
}

const struct host_interface web_outparams = {
    WEB_TYPES,
    WASI_FUNCTIONS({"[static]response-outparam.set",
                    "(own<response-outparam>, result<own<outgoing-response>, " WEB_ERROR_CODE ">)", outparam_set,
                    .may_wait = true}),
    WASI_RESOURCES(&outparam_resource),
};

struct instance_caller visit_begin(struct visit *visit) {
    visit->scope = task_scope_current();
    visit->starting.fire = start_writer;
    return (struct instance_caller){write_arguments, read_result, visit};
}

static void stop_helpers(struct visit *visit) {
    timer_cancel(&visit->starting);
    if (visit->reader) {
        task_cancel(visit->reader);
    }
    task_group_join(&visit->helpers);
}

result visit_finish(struct visit *visit, result outcome, struct err *err) {
    stop_helpers(visit);
    bool has_response = visit->response || visit->has_writer;
    if (visit->response && !visit->has_writer) {
        write_response(visit);
    }
    // The guest's own failure explains an unfinished body best.
    TRY(outcome);
    REQUIRE(!visit->refusal.code, err, visit->refusal.code == ERR_MEMORY ? ERR_MEMORY : ERR_TRAP, "%s",
            visit->refusal.message);
    REQUIRE(has_response, err, ERR_TRAP, "the guest returned without setting a response");
    return OK;
}

void visit_end(struct visit *visit) {
    stop_helpers(visit);
    message_freep(&visit->response);
    pipe_dropp(&visit->upload);
}
