// Asking the person at the keyboard, or the script in their place. Questions go to standard error.
#pragma once

#include "base/buf.h"
#include "cli/kit/args.h"

// ERR_CANCELLED unless --yes is given, or the next line of standard input is `y` or `yes`.
RESULT prompt_confirm(const struct args *args, const char *question, struct err *err);
// Appends all of standard input; or, from a terminal, one line that is not echoed.
RESULT prompt_read_hidden(const char *name, struct buf *out, struct err *err);
