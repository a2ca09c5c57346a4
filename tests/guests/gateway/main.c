// A web app whose paths try each part of wasi:http. Headers that start with x- are its arguments.
#include "gateway.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define T(name) wasi_http_types_##name
#define IO(name) wasi_io_streams_##name
#define PIECE 65536

static T(borrow_incoming_request_t) incoming;
static T(borrow_fields_t) request_headers;
static T(own_response_outparam_t) outparam;
static char report[8192];

static void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(report + strlen(report), sizeof report - strlen(report), format, arguments);
    va_end(arguments);
}

static gateway_string_t *text(const char *bytes) {
    gateway_string_t *string = malloc(sizeof *string);
    gateway_string_set(string, bytes);
    return string;
}

static T(field_value_t) * value(const char *bytes) {
    return (T(field_value_t) *)text(bytes);
}

static const char *argument(const char *name) {
    T(list_field_value_t) values;
    T(method_fields_get)(request_headers, text(name), &values);
    return values.len ? strndup((char *)values.ptr[0].ptr, values.ptr[0].len) : NULL;
}

static uint64_t number(const char *name) {
    return argument(name) ? strtoull(argument(name), NULL, 10) : 0;
}

static T(own_fields_t) headers_with_length(const char *length) {
    T(own_fields_t) fields = T(constructor_fields)();
    if (length) {
        T(method_fields_append)(T(borrow_fields)(fields), text("Content-Length"), value(length),
                                &(T(header_error_t)){0});
    }
    return fields;
}

struct sink {
    T(own_outgoing_body_t) body;
    IO(own_output_stream_t) own;
    IO(borrow_output_stream_t) stream;
};

static struct sink sink_of(T(own_outgoing_body_t) body) {
    struct sink sink = {.body = body};
    T(method_outgoing_body_write)(T(borrow_outgoing_body)(body), &sink.own);
    sink.stream = IO(borrow_output_stream)(sink.own);
    return sink;
}

static void say_failure(IO(stream_error_t) * error) {
    if (error->tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED) {
        return;
    }
    T(error_code_t) code;
    gateway_string_t why;
    wasi_io_error_borrow_error_t cause = wasi_io_error_borrow_error(error->val.last_operation_failed);
    wasi_io_error_method_error_to_debug_string(cause, &why);
    say("error %d: %.*s\n", T(http_error_code)(cause, &code) ? code.tag : -1, (int)why.len, why.ptr);
}

static bool put(struct sink sink, const void *bytes, size_t len) {
    IO(stream_error_t) error;
    bool is_written = IO(method_output_stream_blocking_write_and_flush)(
        sink.stream, &(gateway_list_u8_t){(uint8_t *)bytes, len}, &error);
    if (!is_written) {
        say_failure(&error);
    }
    return is_written;
}

static bool put_zeros(struct sink sink, uint64_t count) {
    static const char zeros[4096];
    for (size_t len = 0; count; count -= len) {
        len = count < sizeof zeros ? count : sizeof zeros;
        if (!put(sink, zeros, len)) {
            return false;
        }
    }
    return true;
}

static void finish(struct sink sink) {
    T(error_code_t) code;
    IO(output_stream_drop_own)(sink.own);
    if (!T(static_outgoing_body_finish)(sink.body, NULL, &code)) {
        say("finish error %d\n", code.tag);
    }
}

static struct sink respond(unsigned status, T(own_fields_t) headers) {
    T(own_outgoing_response_t) response = T(constructor_outgoing_response)(headers);
    T(own_outgoing_body_t) body;
    T(method_outgoing_response_set_status_code)(T(borrow_outgoing_response)(response), (uint16_t)status);
    T(method_outgoing_response_body)(T(borrow_outgoing_response)(response), &body);
    T(static_response_outparam_set)(outparam, &(T(result_own_outgoing_response_error_code_t)){.val.ok = response});
    return sink_of(body);
}

static void send_report(unsigned status) {
    struct sink sink = respond(status, headers_with_length(NULL));
    put(sink, report, strlen(report));
    finish(sink);
}

static IO(borrow_input_stream_t) source_of(T(own_incoming_body_t) body) {
    IO(own_input_stream_t) stream;
    T(method_incoming_body_stream)(T(borrow_incoming_body)(body), &stream);
    return IO(borrow_input_stream)(stream);
}

static IO(borrow_input_stream_t) request_body(void) {
    T(own_incoming_body_t) body;
    T(method_incoming_request_consume)(incoming, &body);
    return source_of(body);
}

static IO(borrow_input_stream_t) response_body(T(borrow_incoming_response_t) response) {
    T(own_incoming_body_t) body;
    T(method_incoming_response_consume)(response, &body);
    return source_of(body);
}

// Leaves the sink unfinished if the source fails.
static void copy(IO(borrow_input_stream_t) source, struct sink sink) {
    IO(stream_error_t) error;
    while (IO(method_output_stream_blocking_splice)(sink.stream, source, PIECE, &(uint64_t){0}, &error)) {
    }
    if (error.tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED) {
        finish(sink);
    }
}

static void say_body(IO(borrow_input_stream_t) source) {
    IO(stream_error_t) error;
    for (gateway_list_u8_t piece; IO(method_input_stream_blocking_read)(source, PIECE, &piece, &error);) {
        say("%.*s", (int)piece.len, piece.ptr);
    }
    say_failure(&error);
}

static T(own_outgoing_request_t) new_request(const char *path, T(own_fields_t) headers) {
    T(own_outgoing_request_t) own = T(constructor_outgoing_request)(headers);
    T(borrow_outgoing_request_t) outgoing = T(borrow_outgoing_request)(own);
    T(method_t) method;
    T(method_incoming_request_method)(incoming, &method);
    T(method_outgoing_request_set_method)(outgoing, &method);
    T(method_outgoing_request_set_scheme)(
        outgoing,
        &(T(scheme_t)){.tag = argument("x-plain") ? WASI_HTTP_TYPES_SCHEME_HTTP : WASI_HTTP_TYPES_SCHEME_HTTPS});
    T(method_outgoing_request_set_authority)(outgoing, text(argument("x-authority")));
    T(method_outgoing_request_set_path_with_query)(outgoing, text(path));
    return own;
}

static struct sink request_sink(T(own_outgoing_request_t) outgoing) {
    T(own_outgoing_body_t) body;
    T(method_outgoing_request_body)(T(borrow_outgoing_request)(outgoing), &body);
    return sink_of(body);
}

static bool start(T(own_outgoing_request_t) outgoing, T(own_future_incoming_response_t) * future) {
    T(own_request_options_t) options = T(constructor_request_options)();
    uint64_t first_byte_ns = number("x-first-byte-ms") * 1000000;
    uint64_t between_ns = number("x-between-bytes-ms") * 1000000;
    T(method_request_options_set_first_byte_timeout)(T(borrow_request_options)(options),
                                                     first_byte_ns ? &first_byte_ns : NULL);
    T(method_request_options_set_between_bytes_timeout)(T(borrow_request_options)(options),
                                                        between_ns ? &between_ns : NULL);
    T(error_code_t) code;
    bool is_started = wasi_http_outgoing_handler_handle(outgoing, &options, future, &code);
    if (!is_started) {
        say("error %d\n", code.tag);
    }
    return is_started;
}

static wasi_io_poll_borrow_pollable_t pollable_of(T(own_future_incoming_response_t) future) {
    return wasi_io_poll_borrow_pollable(
        T(method_future_incoming_response_subscribe)(T(borrow_future_incoming_response)(future)));
}

static bool await(T(own_future_incoming_response_t) future, T(borrow_incoming_response_t) * response) {
    wasi_io_poll_method_pollable_block(pollable_of(future));
    T(result_result_own_incoming_response_error_code_void_t) got;
    if (!T(method_future_incoming_response_get)(T(borrow_future_incoming_response)(future), &got) || got.is_err) {
        abort();
    }
    if (got.val.ok.is_err) {
        say("error %d\n", got.val.ok.val.err.tag);
        return false;
    }
    *response = T(borrow_incoming_response)(got.val.ok.val.ok);
    return true;
}

static void proxy(void) {
    T(own_outgoing_request_t) outgoing = new_request(argument("x-path"), T(method_fields_clone)(request_headers));
    struct sink upload = request_sink(outgoing);
    T(own_future_incoming_response_t) future;
    T(borrow_incoming_response_t) response;
    if (!start(outgoing, &future) || (copy(request_body(), upload), !await(future, &response))) {
        send_report(502);
        return;
    }
    T(own_fields_t) headers = T(method_incoming_response_headers)(response);
    copy(response_body(response), respond(T(method_incoming_response_status)(response), headers));
}

// Writes x-count bytes before it sends the request, and reports the response's body.
static void early(void) {
    T(own_outgoing_request_t) outgoing = new_request(argument("x-path"), headers_with_length(argument("x-length")));
    struct sink upload = request_sink(outgoing);
    put_zeros(upload, number("x-count"));
    finish(upload);
    T(own_future_incoming_response_t) future;
    T(borrow_incoming_response_t) response;
    if (start(outgoing, &future) && await(future, &response)) {
        say_body(response_body(response));
    }
    send_report(200);
}

// Asks for each of the paths in x-path at once, and passes each body on as it comes. It gives up after x-count.
static void gather(void) {
    T(own_future_incoming_response_t) futures[8];
    wasi_io_poll_borrow_pollable_t pollables[8];
    size_t count = 0;
    for (char *path = strtok((char *)argument("x-path"), " "); path; path = strtok(NULL, " "), count++) {
        start(new_request(path, headers_with_length(NULL)), &futures[count]);
        pollables[count] = pollable_of(futures[count]);
    }
    struct sink sink = respond(200, headers_with_length(NULL));
    for (uint64_t left = number("x-count"); left && count; left--) {
        gateway_list_u32_t ready;
        T(borrow_incoming_response_t) response;
        wasi_io_poll_poll(&(wasi_io_poll_list_borrow_pollable_t){pollables, count}, &ready);
        report[0] = '\0';
        if (await(futures[ready.ptr[0]], &response)) {
            say_body(response_body(response));
        }
        put(sink, report, strlen(report));
        futures[ready.ptr[0]] = futures[--count];
        pollables[ready.ptr[0]] = pollables[count];
    }
    finish(sink);
}

static void say_entries(T(borrow_fields_t) fields) {
    T(list_tuple2_field_name_field_value_t) entries;
    T(method_fields_entries)(fields, &entries);
    for (size_t i = 0; i < entries.len; i++) {
        say("%.*s: %.*s\n", (int)entries.ptr[i].f0.len, entries.ptr[i].f0.ptr, (int)entries.ptr[i].f1.len,
            entries.ptr[i].f1.ptr);
    }
}

static void inspect(const gateway_string_t *path) {
    T(method_t) method;
    gateway_string_t authority = {0};
    T(method_incoming_request_method)(incoming, &method);
    T(method_incoming_request_authority)(incoming, &authority);
    gateway_string_t other = method.tag == WASI_HTTP_TYPES_METHOD_OTHER ? method.val.other : *text("");
    say("%d%.*s %.*s %.*s\n", method.tag, (int)other.len, other.ptr, (int)authority.len, authority.ptr, (int)path->len,
        path->ptr);
    say_entries(request_headers);
    send_report(200);
}

static void say_append(T(borrow_fields_t) fields, const char *name, const char *bytes) {
    static const char *const refusals[] = {"invalid-syntax", "forbidden", "immutable"};
    T(header_error_t) error;
    say("%s\n", T(method_fields_append)(fields, text(name), value(bytes), &error) ? "ok" : refusals[error.tag]);
}

static void try_fields(void) {
    T(borrow_fields_t) fields = T(borrow_fields)(T(constructor_fields)());
    T(header_error_t) error;
    say_append(fields, "One", "1");
    say_append(fields, "Two", "2");
    say_append(fields, "one", "again");
    say_append(fields, "Three", "3");
    say_append(fields, "a b", "1");
    say_append(fields, "split", "1\r\nInjected: yes");
    say_append(fields, "Transfer-Encoding", "chunked");
    say_append(request_headers, "late", "1");
    T(field_value_t) values[] = {*value("a"), *value("b")};
    T(method_fields_set)(fields, text("TWO"), &(T(list_field_value_t)){values, 2}, &error);
    T(method_fields_delete)(fields, text("three"), &error);
    say("%d %d\n", T(method_fields_has)(fields, text("ONE")), T(method_fields_has)(fields, text("three")));
    say_entries(fields);
    for (uint64_t i = 0; i < number("x-count"); i++) {
        T(method_fields_append)(fields, text("more"), value(""), &error);
    }
    send_report(200);
}

// Reports whether a method, a scheme and a path of x-count bytes can be set.
static void try_parts(void) {
    T(borrow_outgoing_request_t) outgoing = T(borrow_outgoing_request)(new_request("/", headers_with_length(NULL)));
    gateway_string_t part = {malloc(number("x-count")), number("x-count")};
    memset(part.ptr, 'a', part.len);
    T(method_t) method = {WASI_HTTP_TYPES_METHOD_OTHER, {part}};
    T(scheme_t) scheme = {WASI_HTTP_TYPES_SCHEME_OTHER, {part}};
    say("method %d\n", T(method_outgoing_request_set_method)(outgoing, &method));
    say("scheme %d\n", T(method_outgoing_request_set_scheme)(outgoing, &scheme));
    part.ptr[0] = '/';
    say("path %d\n", T(method_outgoing_request_set_path_with_query)(outgoing, &part));
    send_report(200);
}

// Writes x-count bytes under the status and length that it is given, then ends as x-end says.
static void fill(void) {
    struct sink sink =
        respond(argument("x-status") ? (unsigned)number("x-status") : 200, headers_with_length(argument("x-length")));
    put_zeros(sink, number("x-count"));
    const char *end = argument("x-end");
    if (!end) {
        finish(sink);
    } else if (strcmp(end, "trap") == 0) {
        abort();
    }
}

void exports_wasi_http_incoming_handler_handle(T(own_incoming_request_t) request,
                                               T(own_response_outparam_t) response_out) {
    incoming = T(borrow_incoming_request)(request);
    request_headers = T(borrow_fields)(T(method_incoming_request_headers)(incoming));
    outparam = response_out;
    gateway_string_t target;
    T(method_incoming_request_path_with_query)(incoming, &target);
    const char *path = strndup((char *)target.ptr, target.len);
    if (strcmp(path, "/echo") == 0) {
        copy(request_body(), respond(200, headers_with_length(argument("content-length"))));
    } else if (strcmp(path, "/proxy") == 0) {
        proxy();
    } else if (strcmp(path, "/early") == 0) {
        early();
    } else if (strcmp(path, "/gather") == 0) {
        gather();
    } else if (strcmp(path, "/fields") == 0) {
        try_fields();
    } else if (strcmp(path, "/parts") == 0) {
        try_parts();
    } else if (strcmp(path, "/fill") == 0) {
        fill();
    } else if (strcmp(path, "/refuse") == 0) {
        T(static_response_outparam_set)(outparam,
                                        &(T(result_own_outgoing_response_error_code_t)){
                                            .is_err = true, .val.err.tag = WASI_HTTP_TYPES_ERROR_CODE_LOOP_DETECTED});
    } else if (strcmp(path, "/silent") != 0) {
        inspect(&target);
    }
}

void exports_gateway_ping(gateway_string_t *ret) {
    gateway_string_dup(ret, "pong");
}
