// The command line, checked against the table of commands. No I/O.
// Options go anywhere, as --name VALUE or --name=VALUE. Those with a letter also go as in grep: -in, -m5, -e VALUE.
// After `--` everything is an operand.
#pragma once

#include "cli/kit/line.h"

// The strongest comes first.
enum origin {
    ORIGIN_COMMAND_LINE,
    ORIGIN_VARIABLE,
    ORIGIN_FILE,
    ORIGIN_FALLBACK,
};

struct given_option {
    const struct option *option;
    enum origin origin;
    const char *text;  // NULL for a flag that is turned off
    uint64_t number;
};

struct args {
    const struct command *command;  // NULL only if help or the version is wanted
    const char *group;              // set as soon as it is recognised
    bool wants_help;
    bool wants_version;
    const char *operands[ARGS_MAX_OPERANDS + 1];  // NULL where left out
    // In the order given, then the fallbacks. Only lists are here twice: otherwise the last value counts.
    struct given_option given[ARGS_MAX_OPTIONS];
    size_t given_count;
};

// `commands` ends with a row of zeros, and `words` with NULL. `out` borrows both.
RESULT args_parse(const struct command *commands, const char *const *words, struct args *out, struct err *err);

// Checks the value of one of the command's options, and keeps it unless a stronger source has given that option or its
// rival. `args` borrows the value, which is NULL for a bare flag.
RESULT args_give(struct args *args, const struct option *option, const char *value, enum origin origin,
                 struct err *err);
bool args_is_from_command_line(const struct args *args, const char *name);

// NULL, or zero, if the option has no value. A flag's text is empty.
const char *args_text(const struct args *args, const char *name);
uint64_t args_number(const struct args *args, const char *name);

struct args_list {
    const char *items[ARGS_MAX_OPTIONS + 1];  // ended by NULL
};
struct args_list args_list(const struct args *args, const char *name);
