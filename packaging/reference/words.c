#include "words.h"

#include "cli/commands.h"

#include <stdio.h>

static void append(char *list, size_t size, const char *separator, const char *word) {
    size_t len = strlen(list);
    int added = snprintf(list + len, size - len, "%s%s", len ? separator : "", word);
    ASSERT(added >= 0 && (size_t)added < size - len);
}

static enum value_kind kind_of(struct slice placeholder) {
    if (slice_skip_prefix(&placeholder, "FILE")) {
        return VALUE_FILE;
    }
    return slice_is(placeholder, "DIR") ? VALUE_FOLDER : VALUE_TEXT;
}

static bool accepts(const struct option *option, const char *text) {
    return !failed(option->check(text, &(struct err){0}));
}

static bool has_choice(const struct value *value, const char *word) {
    for (struct slice rest = slice_from_text(value->choices); rest.len;) {
        if (slice_is(slice_take_field(&rest, ' '), word)) {
            return true;
        }
    }
    return false;
}

static void add_choices(const struct option *option, const char *prose, struct value *value) {
    for (struct slice rest = slice_from_text(prose); rest.len;) {
        char word[64];
        struct slice taken = slice_take_up_to(&rest, strcspn((const char *)rest.data, " ,;()|"));
        slice_take_up_to(&rest, 1);
        if (taken.len && slice_to_text(taken, word, sizeof word) && accepts(option, word) && !has_choice(value, word)) {
            append(value->choices, sizeof value->choices, " ", word);
            value->kind = VALUE_CHOICE;
        }
    }
}

// The table has no lists of values. An option's help names them, and its check tells them from the words around.
struct value option_value(const struct option *option) {
    if (option->kind == OPTION_FLAG) {
        return (struct value){VALUE_NONE};
    }
    struct value value = {kind_of(slice_from_text(option->placeholder))};
    if (value.kind == VALUE_TEXT && option->check && !accepts(option, "anything")) {
        add_choices(option, option->placeholder, &value);
        add_choices(option, option->help, &value);
    }
    return value;
}

bool operand_take(struct slice *rest, struct operand *out) {
    *out = (struct operand){.name = slice_take_field(rest, ' ')};
    out->is_optional = slice_skip_prefix(&out->name, "[") && slice_skip_suffix(&out->name, "]");
    out->repeats = slice_skip_suffix(&out->name, "...");
    out->kind = kind_of(out->name);
    return out->name.len > 0;
}

static bool is_in(const struct command *command, const char *group) {
    return command->group && strcmp(command->group, group) == 0;
}

static bool opens_group(const struct command *command) {
    const struct command *first = cli_commands;
    while (!is_in(first, command->group)) {
        first++;
    }
    return first == command;
}

static struct entry group_entry(const char *group) {
    struct entry entry = {.word = group};
    for (const struct command *command = cli_commands; command->name; command++) {
        if (is_in(command, group)) {
            append(entry.summary, sizeof entry.summary, ", ", command->name);
        }
    }
    return entry;
}

bool entry_at(const char *group, size_t index, struct entry *out) {
    for (const struct command *command = cli_commands; command->name; command++) {
        bool is_listed = group ? is_in(command, group) : !command->group || opens_group(command);
        if (!is_listed || index-- > 0) {
            continue;
        }
        if (command->group && !group) {
            *out = group_entry(command->group);
        } else {
            *out = (struct entry){.word = command->name};
            append(out->summary, sizeof out->summary, "", command->summary);
        }
        return true;
    }
    return false;
}

void put_each(struct buf *out, void (*put_group)(struct buf *out, const char *group),
              void (*put_command)(struct buf *out, const struct command *command)) {
    put_group(out, NULL);
    for (const struct command *command = cli_commands; command->name; command++) {
        if (command->group && opens_group(command)) {
            put_group(out, command->group);
        }
        put_command(out, command);
    }
}

void put_escaped(struct buf *out, const char *text, const char *special) {
    for (; *text; text++) {
        buf_printf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}
