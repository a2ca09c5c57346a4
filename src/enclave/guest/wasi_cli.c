// A guest's variables are its app's secrets and settings. It has no arguments, working folder, input or terminal. What
// it prints goes to its app's output.
#include "enclave/guest/call.h"
#include "enclave/guest/config.h"
#include "enclave/guest/console.h"
#include "enclave/guest/wasi_poll.h"
#include "enclave/guest/wasi_streams.h"
#include "enclave/guest/wasi_table.h"

static RESULT get_environment(const struct host_call *call, struct err *err) {
    return config_place_all(call->context, call->result, err);
}

const struct host_interface wasi_cli_environment = {
    "wasi:cli/environment@0.2.0",
    WASI_FUNCTIONS({"get-environment", "() -> list<tuple<string, string>>", get_environment, .may_wait = true},
                   {"get-arguments", "() -> list<string>", wasi_answer_empty_list, .may_wait = true},
                   {"initial-cwd", "() -> option<string>", wasi_answer_none}),
};

// Even a successful exit leaves the caller without a result.
static RESULT exit_plainly(const struct host_call *call, struct err *err) {
    uint32_t status = 0;
    TRY(value_case(host_argument(call, 0), &status, NULL, err));
    return FAIL(err, ERR_TRAP, "the guest exited with %s instead of returning",
                status == CASE_OK ? "success" : "failure");
}

static RESULT exit_with_code(const struct host_call *call, struct err *err) {
    return FAIL(err, ERR_TRAP, "the guest exited with status %u instead of returning",
                (unsigned)value_unsigned(host_argument(call, 0)));
}

const struct host_interface wasi_cli_exit = {
    "wasi:cli/exit@0.2.0",
    WASI_FUNCTIONS({"exit", "(result)", exit_plainly}, {"exit-with-code", "(u8)", exit_with_code}),
};

static RESULT empty_input_read(struct wasi_input_stream *stream, struct wasi_stream_use use, size_t most,
                               struct slice *bytes, struct err *err) {
    (void)stream, (void)use, (void)most, (void)bytes;
    return FAIL(err, ERR_CLOSED, "standard input is empty");
}

static RESULT empty_input_subscribe(struct wasi_input_stream *stream, struct place pollable, struct err *err) {
    (void)stream;
    return wasi_place_timer(pollable, 0, err);
}

static RESULT get_input(const struct host_call *call, struct err *err) {
    // It has no state, so all guests share it.
    static struct wasi_input_stream empty_input = {empty_input_read, empty_input_subscribe};
    return wasi_place_input_stream(call->result, &empty_input, err);
}

const struct host_interface wasi_cli_stdin = {
    "wasi:cli/stdin@0.2.0",
    WASI_FUNCTIONS({"get-stdin", "() -> own<input-stream>", get_input}),
};

struct console {
    struct wasi_output_stream stream;
    enum output_stream which;
};

static RESULT console_room(struct wasi_output_stream *stream, struct wasi_stream_use use, size_t *bytes,
                           struct err *err) {
    (void)stream, (void)use, (void)err;
    *bytes = WASI_STREAM_PIECE_BYTES;
    return OK;
}

static RESULT console_write(struct wasi_output_stream *stream, struct wasi_stream_use use, struct slice bytes,
                            struct err *err) {
    return console_print(use.call, CONTAINER_OF(stream, struct console, stream)->which, bytes, err);
}

static RESULT console_subscribe(struct wasi_output_stream *stream, struct place pollable, struct err *err) {
    (void)stream;
    return wasi_place_timer(pollable, 0, err);
}

// They have no state, so all guests share them: the call says whose output it is.
static struct console standard_output = {{console_room, console_write, console_subscribe}, OUTPUT_STDOUT};
static struct console standard_error = {{console_room, console_write, console_subscribe}, OUTPUT_STDERR};

static RESULT get_output(const struct host_call *call, struct err *err) {
    return wasi_place_output_stream(call->result, &standard_output.stream, err);
}

static RESULT get_error(const struct host_call *call, struct err *err) {
    return wasi_place_output_stream(call->result, &standard_error.stream, err);
}

const struct host_interface wasi_cli_stdout = {
    "wasi:cli/stdout@0.2.0",
    WASI_FUNCTIONS({"get-stdout", "() -> own<output-stream>", get_output}),
};

const struct host_interface wasi_cli_stderr = {
    "wasi:cli/stderr@0.2.0",
    WASI_FUNCTIONS({"get-stderr", "() -> own<output-stream>", get_error}),
};

static const struct host_resource terminal_input = {"terminal-input"};
static const struct host_resource terminal_output = {"terminal-output"};

const struct host_interface wasi_cli_terminal_input = {
    "wasi:cli/terminal-input@0.2.0",
    WASI_RESOURCES(&terminal_input),
};

const struct host_interface wasi_cli_terminal_output = {
    "wasi:cli/terminal-output@0.2.0",
    WASI_RESOURCES(&terminal_output),
};

const struct host_interface wasi_cli_terminal_stdin = {
    "wasi:cli/terminal-stdin@0.2.0",
    WASI_FUNCTIONS({"get-terminal-stdin", "() -> option<own<terminal-input>>", wasi_answer_none}),
};

const struct host_interface wasi_cli_terminal_stdout = {
    "wasi:cli/terminal-stdout@0.2.0",
    WASI_FUNCTIONS({"get-terminal-stdout", "() -> option<own<terminal-output>>", wasi_answer_none}),
};

const struct host_interface wasi_cli_terminal_stderr = {
    "wasi:cli/terminal-stderr@0.2.0",
    WASI_FUNCTIONS({"get-terminal-stderr", "() -> option<own<terminal-output>>", wasi_answer_none}),
};
