// The shape of the table of commands, from which parsing, help, the man page and completion all come.
#pragma once

#include "base/slice.h"
#include "cli/kit/units.h"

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

extern const struct option options_of_all[];

// The command's options, one by one: NULL after the last.
const struct option *command_option(const struct command *command, size_t index);
// NULL if it has none of that name.
const struct option *command_find_option(const struct command *command, struct slice name);
// The same, among its settings alone.
const struct option *command_find_setting(const struct command *command, const char *name);

struct command_name {
    char text[32];
};
// Such as "tenant add".
struct command_name command_name(const struct command *command);
