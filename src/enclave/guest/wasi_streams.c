#include "enclave/guest/wasi_streams.h"

#include "enclave/guest/wasi_table.h"
#include "enclave/memory/heap.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define STREAM_ERROR "variant{last-operation-failed: own<error>, closed}"
#define STREAM_ERROR_FAILED 0
#define STREAM_ERROR_CLOSED 1

static void drop_input(void *context, void *object) {
    (void)context;
    struct wasi_input_stream *stream = object;
    if (stream->free) {
        stream->free(stream);
    }
}

static void drop_output(void *context, void *object) {
    (void)context;
    struct wasi_output_stream *stream = object;
    if (stream->free) {
        stream->free(stream);
    }
}

static void drop_error(void *context, void *object) {
    (void)context;
    charge_end(&((struct wasi_error *)object)->charge);
    free(object);
}

static const struct host_resource input_resource = {"input-stream", drop_input};
static const struct host_resource output_resource = {"output-stream", drop_output};
static const struct host_resource error_resource = {"error", drop_error};

static RESULT place_error(struct place place, struct wasi_cause cause, struct err *err) {
    DEFER(freep) struct wasi_error *error = calloc(1, sizeof *error);
    REQUIRE_MEMORY(error, err);
    error->cause = cause;
    memcpy(error->message, err->message, strlen(err->message));
    TRY(charge_begin(&error->charge, heap_account(), sizeof *error, err));
    return place_resource(place, &error_resource, TAKE(error), err);
}

result wasi_read_error(struct value handle, const struct wasi_error **out, struct err *err) {
    void *object = NULL;
    TRY(value_resource(handle, &error_resource, &object, err));
    *out = object;
    return OK;
}

result wasi_place_message(struct place place, const char *message, struct err *err) {
    // A long message may have been cut inside a character.
    char text[ERR_MESSAGE_MAX];
    size_t len = 0;
    for (; message[len] && len < sizeof text; len++) {
        text[len] = (uint8_t)message[len] <= '~' ? message[len] : '?';
    }
    return place_string(place, slice_new(text, len), err);
}

static RESULT error_describe(const struct host_call *call, struct err *err) {
    const struct wasi_error *error = NULL;
    TRY(wasi_read_error(host_argument(call, 0), &error, err));
    return wasi_place_message(call->result, error->message, err);
}

result wasi_place_input_stream(struct place place, struct wasi_input_stream *stream, struct err *err) {
    return place_resource(place, &input_resource, stream, err);
}

result wasi_place_output_stream(struct place place, struct wasi_output_stream *stream, struct err *err) {
    return place_resource(place, &output_resource, stream, err);
}

// A method whose result is result<T, stream-error>. `run` writes the T, and leaves the rest to call_method.
struct method {
    result (*run)(const struct host_call *call, struct wasi_stream_use use, struct place ok, struct err *err);
    bool is_blocking;
};

static RESULT call_method(const struct host_call *call, struct err *err) {
    const struct method *method = call->data;
    struct wasi_cause cause = {0};
    struct wasi_stream_use use = {call->context, method->is_blocking, &cause};
    result outcome = method->run(call, use, place_case(call->result, CASE_OK), err);
    if (cause.interface) {
        return place_error(place_case(place_case(call->result, CASE_ERROR), STREAM_ERROR_FAILED), cause, err);
    }
    if (outcome.code != ERR_CLOSED) {
        return outcome;
    }
    place_case(place_case(call->result, CASE_ERROR), STREAM_ERROR_CLOSED);
    return OK;
}

static RESULT read_from(struct value handle, struct wasi_stream_use use, uint64_t most, struct slice *bytes,
                        struct err *err) {
    void *object = NULL;
    TRY(value_resource(handle, &input_resource, &object, err));
    struct wasi_input_stream *stream = object;
    return stream->read(stream, use, min_u64(most, WASI_STREAM_PIECE_BYTES), bytes, err);
}

static RESULT input_read(const struct host_call *call, struct wasi_stream_use use, struct place ok, struct err *err) {
    struct slice bytes;
    TRY(read_from(host_argument(call, 0), use, value_unsigned(host_argument(call, 1)), &bytes, err));
    return place_bytes(ok, bytes, err);
}

static RESULT input_skip(const struct host_call *call, struct wasi_stream_use use, struct place ok, struct err *err) {
    struct slice bytes;
    TRY(read_from(host_argument(call, 0), use, value_unsigned(host_argument(call, 1)), &bytes, err));
    place_unsigned(ok, bytes.len);
    return OK;
}

static RESULT input_subscribe(const struct host_call *call, struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &input_resource, &object, err));
    struct wasi_input_stream *stream = object;
    return stream->subscribe(stream, call->result, err);
}

// The stream that a method was called on, and how much it can take.
struct sink {
    struct wasi_output_stream *stream;
    size_t room;
};

static RESULT sink_of(const struct host_call *call, struct wasi_stream_use use, struct sink *sink, struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &output_resource, &object, err));
    sink->stream = object;
    TRY(sink->stream->room(sink->stream, use, &sink->room, err));
    sink->room = min_u64(sink->room, WASI_STREAM_PIECE_BYTES);
    return OK;
}

static RESULT sink_write(struct sink sink, struct wasi_stream_use use, struct slice bytes, struct err *err) {
    TRY(sink.stream->write(sink.stream, use, bytes, err));
    return task_step(sliced_copy_cost_ns(bytes.len), err);
}

static RESULT output_check_write(const struct host_call *call, struct wasi_stream_use use, struct place ok,
                                 struct err *err) {
    struct sink sink;
    TRY(sink_of(call, use, &sink, err));
    place_unsigned(ok, sink.room);
    return OK;
}

// Writes `len` bytes: those of `bytes`, and zeros once that is used up.
static RESULT write_padded(const struct host_call *call, struct wasi_stream_use use, struct slice bytes, uint64_t len,
                           struct err *err) {
    static const uint8_t zeros[KIB];
    do {
        struct sink sink;
        TRY(sink_of(call, use, &sink, err));
        REQUIRE(use.is_blocking || len <= sink.room, err, ERR_TRAP,
                "the guest wrote %" PRIu64 " bytes to a stream whose check-write allows %zu", len, sink.room);
        size_t most = min_u64(len, sink.room);
        struct slice piece = bytes.len ? slice_take_up_to(&bytes, most) : slice_new(zeros, min_u64(most, sizeof zeros));
        TRY(sink_write(sink, use, piece, err));
        len -= piece.len;
    } while (len);
    return OK;
}

static RESULT output_write(const struct host_call *call, struct wasi_stream_use use, struct place ok, struct err *err) {
    (void)ok;
    struct slice bytes;
    TRY(value_bytes(host_argument(call, 1), &bytes, err));
    return write_padded(call, use, bytes, bytes.len, err);
}

static RESULT output_write_zeroes(const struct host_call *call, struct wasi_stream_use use, struct place ok,
                                  struct err *err) {
    (void)ok;
    return write_padded(call, use, SLICE(""), value_unsigned(host_argument(call, 1)), err);
}

// Writes are never held back, so all that is left is to report a stream that has ended.
static RESULT output_flush(const struct host_call *call, struct wasi_stream_use use, struct place ok, struct err *err) {
    (void)ok;
    return sink_of(call, use, &(struct sink){0}, err);
}

static RESULT output_splice(const struct host_call *call, struct wasi_stream_use use, struct place ok,
                            struct err *err) {
    struct sink sink;
    struct slice bytes;
    TRY(sink_of(call, use, &sink, err));
    uint64_t most = min_u64(value_unsigned(host_argument(call, 2)), sink.room);
    TRY(read_from(host_argument(call, 1), use, most, &bytes, err));
    place_unsigned(ok, bytes.len);
    return sink_write(sink, use, bytes, err);
}

static RESULT output_subscribe(const struct host_call *call, struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &output_resource, &object, err));
    struct wasi_output_stream *stream = object;
    return stream->subscribe(stream, call->result, err);
}

// clang-format off
#define METHOD(stream, name, parameters, ok, run, is_blocking)                                                         \
    {"[method]" stream "." name, "(borrow<" stream ">" parameters ") -> result<" ok ", " STREAM_ERROR ">",             \
     call_method, .may_wait = true, .data = &(const struct method){run, is_blocking}}

static const struct host_function stream_functions[] = {
    METHOD("input-stream", "read", ", u64", "list<u8>", input_read, false),
    METHOD("input-stream", "blocking-read", ", u64", "list<u8>", input_read, true),
    METHOD("input-stream", "skip", ", u64", "u64", input_skip, false),
    METHOD("input-stream", "blocking-skip", ", u64", "u64", input_skip, true),
    {"[method]input-stream.subscribe", "(borrow<input-stream>) -> own<pollable>", input_subscribe, .may_wait = true},

    METHOD("output-stream", "check-write", "", "u64", output_check_write, false),
    METHOD("output-stream", "write", ", list<u8>", "_", output_write, false),
    METHOD("output-stream", "blocking-write-and-flush", ", list<u8>", "_", output_write, true),
    METHOD("output-stream", "write-zeroes", ", u64", "_", output_write_zeroes, false),
    METHOD("output-stream", "blocking-write-zeroes-and-flush", ", u64", "_", output_write_zeroes, true),
    METHOD("output-stream", "flush", "", "_", output_flush, false),
    METHOD("output-stream", "blocking-flush", "", "_", output_flush, true),
    METHOD("output-stream", "splice", ", borrow<input-stream>, u64", "u64", output_splice, false),
    METHOD("output-stream", "blocking-splice", ", borrow<input-stream>, u64", "u64", output_splice, true),
    {"[method]output-stream.subscribe", "(borrow<output-stream>) -> own<pollable>", output_subscribe, .may_wait = true},
};
// clang-format on

const struct host_interface wasi_io_streams = {
    "wasi:io/streams@0.2.0",
    stream_functions,
    COUNT_OF(stream_functions),
    WASI_RESOURCES(&input_resource, &output_resource),
};

const struct host_interface wasi_io_error = {
    "wasi:io/error@0.2.0",
    WASI_FUNCTIONS({"[method]error.to-debug-string", "(borrow<error>) -> string", error_describe, .may_wait = true}),
    WASI_RESOURCES(&error_resource),
};
