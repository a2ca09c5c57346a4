#include "cli/docs/printer.h"

#include "base/utf8.h"
#include "cli/kit/output.h"
#include "local/text.h"
#include "wire/json_write.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define FLUSH_BYTES (64 * KIB)

struct printer printer_new(bool is_json) {
    (void)signal(SIGPIPE, SIG_DFL);
    return (struct printer){buf_with_limit(OUTPUT_MAX_BYTES), buf_with_limit(OUTPUT_MAX_BYTES), isatty(STDOUT_FILENO),
                            is_json};
}

void printer_free(struct printer *printer) {
    buf_free(&printer->out);
    buf_free(&printer->held);
}

// Without a last character that may be cut short, or be the first half of a CRLF.
static size_t settled_len(struct slice text) {
    for (size_t back = 1; back < UTF8_MAX_BYTES && back <= text.len; back++) {
        uint8_t byte = text.data[text.len - back];
        if (byte >= 0xC0 || (back == 1 && byte == '\r')) {
            return text.len - back;
        }
    }
    return text.len;
}

static void put_for_terminal(struct buf *out, struct slice text) {
    while (text.len) {
        bool ends_line = slice_contains(text, '\n');
        struct slice line = slice_take_field(&text, '\n');
        if (ends_line) {
            slice_skip_suffix(&line, "\r");
        }
        for (struct slice cell; slice_split(line, '\t', &cell, &line);) {
            text_put_safe(out, cell);
            buf_put_u8(out, '\t');
        }
        text_put_safe(out, line);
        buf_put_text(out, ends_line ? "\n" : "");
    }
}

static void put_for_json(struct buf *out, struct slice text) {
    DEFER(buf_free) struct buf escaped = buf_with_limit(OUTPUT_MAX_BYTES);
    json_escape(&escaped, text);
    text_put_safe(out, buf_slice(&escaped));
    out->failure = out->failure ? out->failure : escaped.failure;
}

void printer_put(struct printer *printer, struct slice text, bool is_last) {
    if (!printer->is_terminal && !printer->is_json) {
        buf_put(&printer->out, text);
        return;
    }
    buf_put(&printer->held, text);
    struct slice settled = buf_slice(&printer->held);
    settled.len = is_last ? settled.len : settled_len(settled);
    (printer->is_json ? put_for_json : put_for_terminal)(&printer->out, settled);
    buf_drop(&printer->held, settled.len);
}

result printer_flush(struct printer *printer, bool is_due, struct err *err) {
    TRY(buf_finish(&printer->held, "the output", err));
    TRY(buf_finish(&printer->out, "the output", err));
    if (printer->out.len && (is_due || printer->out.len >= FLUSH_BYTES)) {
        bool is_written = fwrite(printer->out.data, printer->out.len, 1, stdout) == 1 && fflush(stdout) == 0;
        buf_clear(&printer->out);
        REQUIRE(is_written, err, ERR_IO, "cannot write the output: %s", strerror(errno));
    }
    return OK;
}
