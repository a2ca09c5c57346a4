// Streams. Each kind (the console, a file, a body) embeds one of these structs in an object of its own, and
// wasi_streams.c builds all of wasi:io/streams on their few operations.
//
// An operation runs on the task's stack, so it may wait. ERR_CLOSED tells the guest that the stream has ended, and
// wasi_stream_fail that the operation failed; any other error ends the guest's call.
#pragma once

#include "enclave/component/imports.h"
#include "enclave/memory/ledger.h"

// The most that one read gives or one write takes.
#define WASI_STREAM_PIECE_BYTES (64 * KIB)

struct guest_call;

// Why an operation failed, in the terms of the interface that made the stream.
struct wasi_cause {
    const struct host_interface *interface;
    uint32_t code;  // a case of that interface's error-code
    uint64_t size;  // for a case that names one
};

// What a guest's `error` stands for.
struct wasi_error {
    struct wasi_cause cause;
    struct charge charge;
    char message[ERR_MESSAGE_MAX];
};

// An operation as the guest asked for it.
struct wasi_stream_use {
    struct guest_call *call;
    bool is_blocking;          // wait until at least one byte can be moved
    struct wasi_cause *cause;  // see wasi_stream_fail
};

// Return this from an operation, with the message in `err`, to give the guest `last-operation-failed`. Later operations
// on the stream should answer ERR_CLOSED.
static inline RESULT wasi_stream_fail(struct wasi_stream_use use, struct wasi_cause cause, struct err *err) {
    *use.cause = cause;
    return (result){err->code = ERR_IO};
}

// Gives the guest the message of an error, as a string. Runs the guest.
RESULT wasi_place_message(struct place place, const char *message, struct err *err);
// Reads a borrow<error>.
RESULT wasi_read_error(struct value handle, const struct wasi_error **out, struct err *err);

struct wasi_input_stream {
    // Takes up to `most` bytes. They stay valid until the stream's next operation, and lie outside guest memory.
    result (*read)(struct wasi_input_stream *stream, struct wasi_stream_use use, size_t most, struct slice *bytes,
                   struct err *err);
    // Gives the guest a pollable that is ready when a read would give bytes or an error.
    result (*subscribe)(struct wasi_input_stream *stream, struct place pollable, struct err *err);
    void (*free)(struct wasi_input_stream *stream);  // NULL if there is nothing to free
};

struct wasi_output_stream {
    // How many bytes the next write may bring.
    result (*room)(struct wasi_output_stream *stream, struct wasi_stream_use use, size_t *bytes, struct err *err);
    // Takes all of `bytes`, for which there is room, and passes them on without being asked to flush.
    result (*write)(struct wasi_output_stream *stream, struct wasi_stream_use use, struct slice bytes, struct err *err);
    // Gives the guest a pollable that is ready when there is room or an error.
    result (*subscribe)(struct wasi_output_stream *stream, struct place pollable, struct err *err);
    void (*free)(struct wasi_output_stream *stream);  // NULL if there is nothing to free
};

// Give the guest an own<input-stream> or own<output-stream>. They take `stream` even if they fail.
RESULT wasi_place_input_stream(struct place place, struct wasi_input_stream *stream, struct err *err);
RESULT wasi_place_output_stream(struct place place, struct wasi_output_stream *stream, struct err *err);
