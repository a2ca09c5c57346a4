#include "cli/commands.h"
#include "cli/options.h"
#include "parts.h"

// What roff would drop, obey or turn into a typographic sign that cannot be pasted into a shell.
static const char *const escapes[] = {
    ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['"'] = "\\(dq", ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
};

static void put_text(struct buf *out, const char *text) {
    buf_put_text(out, *text == '.' ? "\\&" : "");
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++) {
        if (*byte < COUNT_OF(escapes) && escapes[*byte]) {
            buf_put_text(out, escapes[*byte]);
        } else {
            buf_put_u8(out, *byte);
        }
    }
}

static void put_in_font(struct buf *out, char font, const char *text) {
    buf_printf(out, "\\f%c", font);
    put_text(out, text);
    buf_put_text(out, "\\fR");
}

static void put_meaning(struct buf *out, const struct option *option) {
    buf_put_u8(out, '\n');
    put_text(out, option->help);
    if (option->fallback) {
        buf_put_text(out, " (default ");
        put_text(out, option->fallback);
        buf_put_u8(out, ')');
    }
    buf_put_text(out, option->kind == OPTION_LIST ? ".\nRepeatable.\n" : ".\n");
}

static void put_option(struct buf *out, const struct option *option) {
    buf_put_text(out, ".TP\n");
    if (option->letter) {
        buf_printf(out, "\\fB\\-%c\\fR, ", option->letter);
    }
    buf_put_text(out, "\\fB\\-\\-");
    put_in_font(out, 'B', option->name);
    if (option->kind != OPTION_FLAG) {
        buf_put_u8(out, ' ');
        put_in_font(out, 'I', option->placeholder);
    }
    put_meaning(out, option);
}

static void put_options(struct buf *out, const struct command *command) {
    for (size_t i = 0; command_option(command, i); i++) {
        put_option(out, command_option(command, i));
    }
}

static void put_command(struct buf *out, const struct command *command) {
    buf_put_text(out, ".SS cloister ");
    put_text(out, command_name(command).text);
    if (*command->operands) {
        buf_put_u8(out, ' ');
        put_in_font(out, 'I', command->operands);
    }
    buf_put_u8(out, '\n');
    put_text(out, command->summary);
    if (command->settings == client_settings) {
        buf_put_text(out, ".\nTakes the client options.\n");
        for (const struct option *option = command->options; option && option->name; option++) {
            put_option(out, option);
        }
    } else {
        buf_put_text(out, ".\n");
        put_options(out, command);
    }
    buf_put_text(out, ".PP\nExample:\n");
    put_in_font(out, 'B', command->example);
    buf_put_u8(out, '\n');
}

void man_put_commands(struct buf *out) {
    for (const struct command *command = cli_commands; command->name; command++) {
        put_command(out, command);
    }
}

void man_put_client_options(struct buf *out) {
    put_options(out, &(struct command){.settings = client_settings});
}

void man_put_settings(struct buf *out) {
    for (const struct option *option = serve_settings; option->name; option++) {
        buf_put_text(out, ".TP\n");
        put_in_font(out, 'B', option->name);
        buf_put_text(out, " = ");
        bool is_flag = option->kind == OPTION_FLAG;
        put_in_font(out, is_flag ? 'B' : 'I', is_flag ? "true" : option->placeholder);
        put_meaning(out, option);
    }
}
