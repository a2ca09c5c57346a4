#include "cli/kit/output.h"

#include "local/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

static result write_safely(FILE *stream, struct slice text, struct err *err) {
    DEFER(buf_free) struct buf safe = buf_with_limit(OUTPUT_MAX_BYTES);
    struct slice line;
    while (slice_split(text, '\n', &line, &text)) {
        text_put_safe(&safe, line);
        buf_put_u8(&safe, '\n');
    }
    text_put_safe(&safe, text);
    TRY(buf_finish(&safe, "the output", err));
    REQUIRE(!safe.len || (fwrite(safe.data, safe.len, 1, stream) == 1 && fflush(stream) == 0), err, ERR_IO,
            "cannot write the output: %s", strerror(errno));
    return OK;
}

result output_write(FILE *stream, const struct buf *text, struct err *err) {
    TRY(buf_finish(text, "the output", err));
    return write_safely(stream, buf_slice(text), err);
}

// NULL if there is no memory.
PRINTF(1, 0) static char *format_text(const char *format, va_list args) {
    char *text = NULL;
    return vasprintf(&text, format, args) >= 0 ? text : NULL;
}

result output_printf(FILE *stream, struct err *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    DEFER(freep) char *text = format_text(format, args);
    va_end(args);
    REQUIRE_MEMORY(text, err);
    return write_safely(stream, slice_from_text(text), err);
}

result output_complain(struct err *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    DEFER(freep) char *message = format_text(format, args);
    va_end(args);
    REQUIRE_MEMORY(message, err);
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    const char *lead = "cloister: ";
    for (struct slice rest = slice_from_text(message); rest.len; lead = "  ") {
        buf_put_text(&text, lead);
        buf_put(&text, slice_take_field(&rest, '\n'));
        buf_put_u8(&text, '\n');
    }
    return output_write(stderr, &text, err);
}

void output_put_shell_word(struct buf *out, struct slice word) {
    bool is_plain = word.len > 0;
    for (size_t i = 0; i < word.len; i++) {
        is_plain = is_plain && (isalnum(word.data[i]) || slice_contains(SLICE("-_./:@"), word.data[i]));
    }
    buf_put_text(out, is_plain ? "" : "'");
    for (struct slice part; slice_split(word, '\'', &part, &word);) {
        text_put_safe(out, part);
        buf_put_text(out, "'\\''");
    }
    text_put_safe(out, word);
    buf_put_text(out, is_plain ? "" : "'");
}
