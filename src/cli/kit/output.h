// All that the commands print goes through here, so that nobody's text can steer the terminal.
#pragma once

#include "base/buf.h"

#include <stdio.h>

#define OUTPUT_MAX_BYTES GIB

// Writes and flushes the text. Line feeds stay; all else goes through text_put_safe.
RESULT output_write(FILE *stream, const struct buf *text, struct err *err);
RESULT output_printf(FILE *stream, struct err *err, const char *format, ...) PRINTF(3, 4);

// An error or a warning, as "cloister: MESSAGE" on standard error. Its further lines are indented, so that a line feed
// in a file's name cannot start what looks like a message of its own.
RESULT output_complain(struct err *err, const char *format, ...) PRINTF(2, 3);

// Adds the word so that a POSIX shell reads it back as it is, with quotes only if it needs them.
void output_put_shell_word(struct buf *out, struct slice word);
