#include "cli/help.h"

#include "cli/kit/settings_file.h"

#include <string.h>

#define FIRST_COLUMN_BYTES 36

static void put_row_start(struct buf *out, const char *prefix, const char *name, const char *rest) {
    size_t start = out->len;
    buf_printf(out, "  %s%s %s ", prefix, name, rest ? rest : "");
    buf_printf(out, "%*s", (int)(FIRST_COLUMN_BYTES - min_u64(out->len - start, FIRST_COLUMN_BYTES)), "");
}

void help_put_overview(struct buf *out, const struct command *commands, const char *group) {
    if (!group) {
        buf_put_text(out, "Cloister runs many tenants' WebAssembly apps in one enclave.\n\n");
    }
    buf_put_text(out, "Usage: cloister COMMAND [OPTION]...\n\nCommands:\n");
    for (const struct command *command = commands; command->name; command++) {
        if (!group || (command->group && strcmp(command->group, group) == 0)) {
            put_row_start(out, "", command_name(command).text, command->operands);
            buf_printf(out, "%s\n", command->summary);
        }
    }
    buf_put_text(out, "\n`cloister COMMAND --help` gives a command's options and an example.\n"
                      "`cloister --version` gives the versions of Cloister and Wasmtime.\n");
}

void help_put_usage(struct buf *out, const struct command *command) {
    buf_printf(out, "Usage: cloister %s %s%s[OPTION]...\n", command_name(command).text, command->operands,
               *command->operands ? " " : "");
}

void help_put_command(struct buf *out, const struct command *command) {
    buf_printf(out, "%s.\n\n", command->summary);
    help_put_usage(out, command);
    buf_put_text(out, "\nOptions:\n");
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)); i++) {
        char dashes[] = {'-', option->letter, ',', ' ', '-', '-', '\0'};
        put_row_start(out, option->letter ? dashes : "--", option->name, option->placeholder);
        buf_put_text(out, option->help);
        if (option->fallback) {
            buf_printf(out, " (default %s)", option->fallback);
        }
        buf_put_text(out, option->kind == OPTION_LIST ? " (repeatable)\n" : "\n");
    }
    if (command->settings) {
        const char *name = command->settings->name;
        buf_printf(out, "\nOptions from --%s on may also be variables, such as %s, or lines of the --config file.\n",
                   name, settings_variable_of(name).text);
    }
    buf_printf(out, "\nExample:\n  %s\n", command->example);
}
