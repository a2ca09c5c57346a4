#include "parts.h"
#include "words.h"

static const char *const actions[] = {
    [VALUE_NONE] = "",
    [VALUE_TEXT] = " -x",
    [VALUE_FILE] = " -r -F",
    [VALUE_FOLDER] =
        " -x -a '(__fish_complete_directories (commandline -ct | string replace -r -- \"^--[^=]*=\" \"\"))'",
};

static void put_rule_start(struct buf *out, const char *path) {
    buf_printf(out, "complete -c cloister -n '__cloister_is_at %s'", path);
}

static void put_rule_end(struct buf *out, const char *description) {
    buf_put_text(out, " -d '");
    put_escaped(out, description, "\\'");
    buf_put_text(out, "'\n");
}

static void put_group(struct buf *out, const char *group) {
    struct entry entry;
    for (size_t i = 0; entry_at(group, i, &entry); i++) {
        buf_printf(out, "set -a __cloister_paths '%s%s%s'\n", group ? group : "", group ? " " : "", entry.word);
        put_rule_start(out, group ? group : "");
        buf_printf(out, " -a %s", entry.word);
        put_rule_end(out, entry.summary);
    }
}

static void put_option(struct buf *out, const struct command *command, const struct option *option) {
    put_rule_start(out, command_name(command).text);
    buf_printf(out, " -l %s", option->name);
    if (option->letter) {
        buf_printf(out, " -s %c", option->letter);
    }
    struct value value = option_value(option);
    if (value.kind == VALUE_CHOICE) {
        buf_printf(out, " -x -a '%s'", value.choices);
    } else {
        buf_put_text(out, actions[value.kind]);
    }
    put_rule_end(out, option->help);
}

static void put_command(struct buf *out, const struct command *command) {
    for (size_t i = 0; command_option(command, i); i++) {
        put_option(out, command, command_option(command, i));
    }
    struct operand operand;
    for (struct slice rest = slice_from_text(command->operands); operand_take(&rest, &operand);) {
        if (operand.kind != VALUE_TEXT) {
            put_rule_start(out, command_name(command).text);
            buf_put_text(out, " -F\n");
        }
    }
}

void fish_put_rules(struct buf *out) {
    put_each(out, put_group, put_command);
}
