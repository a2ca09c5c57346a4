// Tells a command line's options from its other words, without knowing the command.
#pragma once

#include "cli/kit/command.h"

#define ARGS_MAX_OPTIONS 256
#define ARGS_MAX_OPERANDS 32768
// A group, a name and the operands, and one more to tell the user about.
#define MAX_PLAIN_WORDS (ARGS_MAX_OPERANDS + 3)

struct typed_option {
    struct slice name;
    const char *value;
};

struct line {
    const char *plain[MAX_PLAIN_WORDS + 1];
    size_t plain_count;
    struct typed_option options[ARGS_MAX_OPTIONS];
    size_t option_count;
    bool wants_help;
    bool wants_version;
};

// `line` starts zeroed, and borrows the words, which end with NULL.
RESULT line_split(const struct command *commands, const char *const *words, struct line *line, struct err *err);
