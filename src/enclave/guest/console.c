#include "enclave/guest/console.h"

#include "base/utf8.h"
#include "enclave/clock/clock.h"

#define LINE_COST_NS 100

// The clock's floor is raised when the time is shown: a write to the disk now would tell the host that a guest printed.
void console_add_line(const struct guest_call *call, enum output_stream stream, struct slice text) {
    guest_output_add(call->output, stream, clock_peek_ns(), text);
}

// Logs as much as a line holds, ending between two characters.
static void add_full_line(const struct guest_call *call, enum output_stream stream, struct buf *line) {
    size_t len = GUEST_OUTPUT_LINE_MAX_BYTES;
    while (len > GUEST_OUTPUT_LINE_MAX_BYTES - UTF8_MAX_BYTES && (line->data[len] & 0xC0) == 0x80) {
        len--;
    }
    console_add_line(call, stream, slice_new(line->data, len));
    buf_drop(line, len);
}

result console_print(struct guest_call *call, enum output_stream stream, struct slice bytes, struct err *err) {
    struct buf *line = &call->unfinished_lines[stream];
    // One byte more shows whether a character goes on past the end of a full line.
    line->limit = GUEST_OUTPUT_LINE_MAX_BYTES + 1;
    while (bytes.len) {
        struct slice piece = slice_new(bytes.data, min_u64(bytes.len, line->limit - line->len));
        bool is_whole = slice_split(piece, '\n', &piece, &(struct slice){0});
        slice_take_up_to(&bytes, piece.len + is_whole);
        buf_put(line, piece);
        if (is_whole || line->failure) {
            console_add_line(call, stream, buf_slice(line));
            buf_clear(line);
        } else if (line->len == line->limit) {
            add_full_line(call, stream, line);
        }
        TRY(task_step(LINE_COST_NS + piece.len / 2, err));
    }
    return OK;
}

void console_end(struct guest_call *call) {
    for (enum output_stream stream = 0; stream < COUNT_OF(call->unfinished_lines); stream++) {
        struct buf *line = &call->unfinished_lines[stream];
        if (line->len) {
            console_add_line(call, stream, buf_slice(line));
        }
        buf_free(line);
    }
}

void console_report(const struct guest_call *call, const struct component_export *function, const struct err *cause,
                    struct slice trace) {
    DEFER(buf_free) struct buf line = buf_with_limit(GUEST_OUTPUT_LINE_MAX_BYTES);
    buf_printf(&line, "%s%s%s: %s", PRINTABLE(function->interface), function->interface.len ? "/" : "",
               PRINTABLE(function->name), cause->message);
    console_add_line(call, OUTPUT_TRAP, buf_slice(&line));
    for (struct slice frame; slice_take_prefixed(&trace, &frame);) {
        buf_clear(&line);
        buf_put_text(&line, "  at ");
        buf_put(&line, frame);
        console_add_line(call, OUTPUT_TRAP, buf_slice(&line));
    }
}
