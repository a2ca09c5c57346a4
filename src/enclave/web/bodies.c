#include "enclave/web/bodies.h"

#include "enclave/files/files.h"
#include "enclave/guest/call.h"
#include "enclave/guest/wasi_poll.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/web/fields.h"
#include "enclave/web/interfaces.h"
#include "enclave/web/once.h"

#include <inttypes.h>
#include <stdlib.h>

struct watch {
    struct wasi_pollable pollable;
    struct pipe *pipe;
    bool (*is_ready)(const struct pipe *);
};

static uint64_t watch_ready_at_ns(const struct wasi_pollable *pollable) {
    const struct watch *watch = CONTAINER_OF(pollable, const struct watch, pollable);
    return watch->pipe->state != PIPE_OPEN || watch->is_ready(watch->pipe) ? 0 : NO_DEADLINE;
}

static void watch_free(struct wasi_pollable *pollable) {
    struct watch *watch = CONTAINER_OF(pollable, struct watch, pollable);
    pipe_drop(watch->pipe);
    free(watch);
}

// Gives the guest a pollable that is ready when the pipe has ended, or as soon as `is_ready` says so.
static result place_watch(struct place place, struct pipe *pipe, bool (*is_ready)(const struct pipe *),
                          struct err *err) {
    struct watch *watch = malloc(sizeof *watch);
    REQUIRE_MEMORY(watch, err);
    *watch = (struct watch){{watch_ready_at_ns, watch_free}, pipe_hold(pipe), is_ready};
    return wasi_place_pollable(place, &watch->pollable, err);
}

// An incoming-body, its stream, or its future-trailers.
struct reader {
    struct wasi_input_stream stream;
    struct pipe *pipe;
    bool has_given;  // its stream, its failure, or its trailers
};

static void drop_reader(void *context, void *object) {
    (void)context;
    struct reader *reader = object;
    pipe_drop_reading(reader->pipe);
    free(reader);
}

static const struct host_resource incoming_body = {"incoming-body", drop_reader};
static const struct host_resource future_trailers = {"future-trailers", drop_reader};

static bool can_read(const struct pipe *pipe) {
    return pipe_has_news(pipe) || pipe->is_discarding;
}

static result reader_read(struct wasi_input_stream *stream, struct wasi_stream_use use, size_t most,
                          struct slice *bytes, struct err *err) {
    struct reader *reader = CONTAINER_OF(stream, struct reader, stream);
    struct pipe *pipe = reader->pipe;
    while (use.is_blocking && !can_read(pipe)) {
        TRY(nudge_wait(use.call->events, NO_DEADLINE, err));
    }
    if (pipe->len || !can_read(pipe)) {
        *bytes = pipe_take(pipe, most);
        return OK;
    }
    REQUIRE(pipe->state == PIPE_BROKEN && !reader->has_given, err, ERR_CLOSED, "the body has ended");
    reader->has_given = true;
    return web_fail_stream(use, &pipe->failure, err);
}

static result reader_subscribe(struct wasi_input_stream *stream, struct place pollable, struct err *err) {
    return place_watch(pollable, CONTAINER_OF(stream, struct reader, stream)->pipe, can_read, err);
}

static void reader_free(struct wasi_input_stream *stream) {
    drop_reader(NULL, CONTAINER_OF(stream, struct reader, stream));
}

static result reader_new(struct pipe *pipe, struct reader **out, struct err *err) {
    *out = malloc(sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct reader){{reader_read, reader_subscribe, reader_free}, pipe_hold_reading(pipe)};
    return OK;
}

static result reader_of(const struct host_call *call, const struct host_resource *resource, struct reader **out,
                        struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), resource, &object, err));
    *out = object;
    return OK;
}

result bodies_place_incoming(struct place place, struct pipe *pipe, const struct guest_call *call, struct err *err) {
    struct reader *body = NULL;
    TRY(reader_new(pipe, &body, err));
    pipe->reader = call->events;
    return place_resource(place, &incoming_body, body, err);
}

static result incoming_stream(const struct host_call *call, struct err *err) {
    struct reader *body = NULL;
    struct reader *stream = NULL;
    TRY(reader_of(call, &incoming_body, &body, err));
    struct place ok;
    if (!web_give_once(call->result, &body->has_given, &ok)) {
        return OK;
    }
    TRY(reader_new(body->pipe, &stream, err));
    return wasi_place_input_stream(ok, &stream->stream, err);
}

static result incoming_finish(const struct host_call *call, struct err *err) {
    struct reader *body = NULL;
    TRY(reader_of(call, &incoming_body, &body, err));
    body->has_given = false;
    pipe_discard(body->pipe);
    return place_resource(call->result, &future_trailers, body, err);
}

static bool never(const struct pipe *pipe) {
    (void)pipe;
    return false;
}

static result trailers_subscribe(const struct host_call *call, struct err *err) {
    struct reader *trailers = NULL;
    TRY(reader_of(call, &future_trailers, &trailers, err));
    return place_watch(call->result, trailers->pipe, never, err);
}

// The parser drops trailers, so this tells only whether the body was whole.
static result trailers_get(const struct host_call *call, struct err *err) {
    struct reader *trailers = NULL;
    TRY(reader_of(call, &future_trailers, &trailers, err));
    struct place outcome;
    if (!web_give_once_ready(call->result, trailers->pipe->state != PIPE_OPEN, &trailers->has_given, &outcome)) {
        return OK;
    }
    if (trailers->pipe->state == PIPE_BROKEN) {
        return web_place_failure(place_case(outcome, CASE_ERROR), &trailers->pipe->failure, err);
    }
    place_case(place_case(outcome, CASE_OK), CASE_NONE);
    return OK;
}

// An outgoing-body, or its stream.
struct writer {
    struct wasi_output_stream stream;
    struct pipe *pipe;
    struct body_terms terms;
    size_t promised;  // by check-write
    bool has_given;   // its stream
};

static struct web_failure wrong_size(const struct writer *writer, uint64_t size) {
    return (struct web_failure){writer->terms.is_response ? WEB_RESPONSE_BODY_SIZE : WEB_REQUEST_BODY_SIZE, size};
}

static void break_body(const struct writer *writer, const struct guest_call *call, const struct web_failure *failure) {
    if (writer->pipe->state == PIPE_OPEN) {
        web_log_failure(call, writer->terms.is_response ? "a response's body" : "a request's body", failure);
        pipe_break(writer->pipe, failure);
    }
}

static void writer_free(struct wasi_output_stream *stream) {
    struct writer *writer = CONTAINER_OF(stream, struct writer, stream);
    pipe_drop(writer->pipe);
    free(writer);
}

static void drop_outgoing_body(void *context, void *object) {
    (void)context;
    struct writer *body = object;
    // With all of a stated length written, the peer may have the whole body already.
    if (body->terms.has_length && body->pipe->written == body->terms.length) {
        pipe_finish(body->pipe);
    } else if (body->pipe->state == PIPE_OPEN) {
        struct web_failure failure = {WEB_INTERNAL_ERROR};
        err_set(&failure.why, ERR_TRAP, "the guest dropped a body without finishing it");
        pipe_break(body->pipe, &failure);
    }
    writer_free(&body->stream);
}

static const struct host_resource outgoing_body = {"outgoing-body", drop_outgoing_body};

static bool can_write(const struct pipe *pipe) {
    return pipe->state != PIPE_OPEN || pipe->is_abandoned || pipe_room(pipe);
}

static result writer_room(struct wasi_output_stream *stream, struct wasi_stream_use use, size_t *bytes,
                          struct err *err) {
    struct writer *writer = CONTAINER_OF(stream, struct writer, stream);
    const struct pipe *pipe = writer->pipe;
    while (use.is_blocking && !can_write(pipe)) {
        TRY(nudge_wait(use.call->events, NO_DEADLINE, err));
    }
    REQUIRE(pipe->state == PIPE_OPEN && !pipe->is_abandoned, err, ERR_CLOSED, "nobody reads the body any more");
    // Sending begins between a check-write and its write, and must not take back the room that was promised.
    writer->promised = max_u64(writer->promised, pipe_room(pipe));
    *bytes = writer->promised;
    return OK;
}

static result check_size(const struct writer *writer, size_t more, struct web_failure *failure) {
    const struct pipe *pipe = writer->pipe;
    *failure = wrong_size(writer, pipe->written + more);
    REQUIRE(!writer->terms.has_length || failure->size <= writer->terms.length, &failure->why, ERR_TRAP,
            "the guest wrote more than the Content-Length of %" PRIu64 " bytes", writer->terms.length);
    REQUIRE(pipe->is_sent || failure->size <= PIPE_UNSENT_MAX_BYTES, &failure->why, ERR_TRAP,
            "the guest wrote more than the limit of %zu bytes before it called %s; call that first",
            PIPE_UNSENT_MAX_BYTES, writer->terms.is_response ? "response-outparam.set" : "outgoing-handler.handle");
    return OK;
}

static result writer_write(struct wasi_output_stream *stream, struct wasi_stream_use use, struct slice bytes,
                           struct err *err) {
    struct writer *writer = CONTAINER_OF(stream, struct writer, stream);
    struct web_failure failure;
    writer->promised -= min_u64(writer->promised, bytes.len);
    if (!failed(check_size(writer, bytes.len, &failure))) {
        if (!failed(pipe_write(writer->pipe, bytes, &failure.why))) {
            return OK;
        }
        failure.code = WEB_INTERNAL_ERROR;
        err_prefix(&failure.why, "not enough memory for a body");
    }
    break_body(writer, use.call, &failure);
    return web_fail_stream(use, &failure, err);
}

static result writer_subscribe(struct wasi_output_stream *stream, struct place pollable, struct err *err) {
    return place_watch(pollable, CONTAINER_OF(stream, struct writer, stream)->pipe, can_write, err);
}

static result writer_new(struct pipe *pipe, struct body_terms terms, struct writer **out, struct err *err) {
    *out = malloc(sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct writer){{writer_room, writer_write, writer_subscribe, writer_free}, pipe_hold(pipe), terms};
    return OK;
}

result bodies_place_outgoing(struct place place, struct pipe *pipe, struct body_terms terms,
                             const struct guest_call *call, struct err *err) {
    struct writer *body = NULL;
    TRY(writer_new(pipe, terms, &body, err));
    pipe->writer = call->events;
    return place_resource(place, &outgoing_body, body, err);
}

static result outgoing_write(const struct host_call *call, struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &outgoing_body, &object, err));
    struct writer *body = object;
    struct writer *stream = NULL;
    struct place ok;
    if (!web_give_once(call->result, &body->has_given, &ok)) {
        return OK;
    }
    TRY(writer_new(body->pipe, body->terms, &stream, err));
    return wasi_place_output_stream(ok, &stream->stream, err);
}

static void drop_outgoing_bodyp(void **body) {
    if (*body) {
        drop_outgoing_body(NULL, *body);
    }
}

static result outgoing_finish(const struct host_call *call, struct err *err) {
    DEFER(drop_outgoing_bodyp) void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &outgoing_body, &object, err));
    const struct writer *body = object;
    struct pipe *pipe = body->pipe;
    uint32_t has_trailers = 0;
    struct value handle;
    DEFER(fields_free) struct fields trailers = fields_empty();
    TRY(value_case(host_argument(call, 1), &has_trailers, &handle, err));
    TRY(has_trailers ? fields_take(handle, &trailers, err) : OK);
    if (body->terms.has_length && pipe->written != body->terms.length && !pipe->is_discarding) {
        struct web_failure failure = wrong_size(body, pipe->written);
        err_set(&failure.why, ERR_TRAP, "the guest wrote %" PRIu64 " bytes of a Content-Length of %" PRIu64,
                pipe->written, body->terms.length);
        break_body(body, call->context, &failure);
    }
    const struct guest_call *guest = call->context;
    TRY(files_sync(guest->files, err));
    pipe_finish(pipe);
    if (pipe->state == PIPE_BROKEN) {
        return web_place_failure(place_case(call->result, CASE_ERROR), &pipe->failure, err);
    }
    place_case(call->result, CASE_OK);
    return OK;
}

const struct host_interface web_bodies = {
    WEB_TYPES,
    WASI_FUNCTIONS(
        {"[method]incoming-body.stream", "(borrow<incoming-body>) -> result<own<input-stream>>", incoming_stream},
        {"[static]incoming-body.finish", "(own<incoming-body>) -> own<future-trailers>", incoming_finish},
        {"[method]future-trailers.subscribe", "(borrow<future-trailers>) -> own<pollable>", trailers_subscribe},
        {"[method]future-trailers.get",
         "(borrow<future-trailers>) -> option<result<result<option<own<fields>>, " WEB_ERROR_CODE ">>>", trailers_get,
         .may_wait = true},
        {"[method]outgoing-body.write", "(borrow<outgoing-body>) -> result<own<output-stream>>", outgoing_write},
        {"[static]outgoing-body.finish", "(own<outgoing-body>, option<own<fields>>) -> result<_, " WEB_ERROR_CODE ">",
         outgoing_finish, .may_wait = true}),
    WASI_RESOURCES(&incoming_body, &future_trailers, &outgoing_body),
};
