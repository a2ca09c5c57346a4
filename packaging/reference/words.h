// Which words may come next on a command line, as far as the table of commands tells.
#pragma once

#include "base/buf.h"
#include "cli/kit/args.h"

enum value_kind {
    VALUE_NONE,  // of a flag
    VALUE_TEXT,  // nothing can be offered
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_CHOICE,
};

struct value {
    enum value_kind kind;
    char choices[256];  // with a space between them
};

struct value option_value(const struct option *option);

struct operand {
    struct slice name;
    enum value_kind kind;
    bool is_optional;
    bool repeats;
};

// `rest` starts as a command's `operands`. False after the last.
bool operand_take(struct slice *rest, struct operand *out);

// A word that selects a command or a group.
struct entry {
    const char *word;
    char summary[256];
};

// The entries within `group`, or at the top if that is NULL, one by one. False after the last.
bool entry_at(const char *group, size_t index, struct entry *out);

// Calls `put_group` for the top, as NULL, and for each group, and `put_command` for each command.
void put_each(struct buf *out, void (*put_group)(struct buf *out, const char *group),
              void (*put_command)(struct buf *out, const struct command *command));

// Adds the text with a backslash before each byte that is in `special`.
void put_escaped(struct buf *out, const char *text, const char *special);
