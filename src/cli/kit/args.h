// The command line, checked against the table of commands. No I/O.
// Options go anywhere, as --name VALUE or --name=VALUE. Those with a letter also go as in grep: -in, -m5, -e VALUE.
// After `--` everything is an operand.
#pragma once

#include "cli/kit/units.h"

#define ARGS_MAX_OPTIONS 256
#define ARGS_MAX_OPERANDS 32768

enum option_kind {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_LIST,  // text that may be given several times
    OPTION_NUMBER,
};

// A name is a flag in all commands or in none, so that options can be told from operands before the command is known.
struct option {
    const char *name;
    const char *placeholder;
    const char *help;
    enum option_kind kind;
    char letter;  // it means the same option in all commands of a group
    bool may_be_empty;
    enum quantity quantity;
    uint64_t min;
    uint64_t max;          // zero for no limit
    const char *fallback;  // as it would be typed
    const char *setting;   // its name in the HTTP API, if it is passed on
    // A setting that is passed over once the option of this name has a value.
    const char *rival;
    // Refuses text of the wrong form. It may be NULL.
    result (*check)(const char *text, struct err *err);
};

struct args;

struct command {
    const char *group;  // "tenant" for `tenant add`
    const char *name;
    const char *operands;  // such as "APP [JSON]" or "[FILE...]", which also says how many there may be
    const char *summary;
    const char *example;
    // Both lists end with a row of zeros, and either may be NULL. Every command also has --json, and one with settings
    // has --config.
    const struct option *options;
    const struct option *settings;  // options that a variable or the settings file may give too
    bool exits_as_grep;             // with 2 for any failure
    result (*run)(const struct args *args, struct err *err);
};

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

// The command's options, one by one: NULL after the last.
const struct option *command_option(const struct command *command, size_t index);

struct command_name {
    char text[32];
};
// Such as "tenant add".
struct command_name command_name(const struct command *command);
