#include "parts.h"
#include "words.h"

// As cloister.bash.in reads them. Choices stand for themselves.
static const char *const kinds[] = {
    [VALUE_NONE] = ":flag", [VALUE_TEXT] = ":text", [VALUE_FILE] = ":file", [VALUE_FOLDER] = ":folder"};

static void put_group(struct buf *out, const char *group) {
    buf_printf(out, "    '%s') commands=(", group ? group : "");
    struct entry entry;
    for (size_t i = 0; entry_at(group, i, &entry); i++) {
        buf_printf(out, "%s%s", i ? " " : "", entry.word);
    }
    buf_put_text(out, ") ;;\n");
}

static void put_command(struct buf *out, const struct command *command) {
    buf_printf(out, "    '%s')\n        options+=(", command_name(command).text);
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)); i++) {
        struct value value = option_value(option);
        const char *kind = value.kind == VALUE_CHOICE ? value.choices : kinds[value.kind];
        buf_printf(out, " [--%s]='%s'", option->name, kind);
        if (option->letter) {
            buf_printf(out, " [-%c]='%s'", option->letter, kind);
        }
    }
    buf_put_text(out, " )\n        operands=(");
    struct operand operand;
    bool repeats = false;
    for (struct slice rest = slice_from_text(command->operands); operand_take(&rest, &operand);) {
        buf_printf(out, " %s", kinds[operand.kind]);
        repeats = operand.repeats;
    }
    buf_printf(out, " %s)\n        ;;\n", repeats ? "" : ":text ");
}

void bash_put_cases(struct buf *out) {
    put_each(out, put_group, put_command);
}
