#include "cli/kit/output.h"
#include "parts.h"
#include "words.h"

#define SPEC_MAX_BYTES (4 * KIB)

static const char *const actions[] = {[VALUE_TEXT] = " ", [VALUE_FILE] = "_files", [VALUE_FOLDER] = "_files -/"};

// Adds the spec as an element of an array, and empties it.
static void put_element(struct buf *out, struct buf *spec) {
    ASSERT(!spec->failure);
    buf_put_text(out, "        ");
    output_put_shell_word(out, buf_slice(spec));
    buf_put_u8(out, '\n');
    buf_clear(spec);
}

static void put_group(struct buf *out, const char *group) {
    DEFER(buf_free) struct buf spec = buf_with_limit(SPEC_MAX_BYTES);
    buf_printf(out, "    '%s') subcommands=(\n", group ? group : "");
    struct entry entry;
    for (size_t i = 0; entry_at(group, i, &entry); i++) {
        buf_printf(&spec, "%s:%s", entry.word, entry.summary);
        put_element(out, &spec);
    }
    buf_put_text(out, "    ) ;;\n");
}

// `joint` is how _arguments is told that the value may also be part of the option's word.
static void put_option(struct buf *out, const struct option *option, const char *dashes, const char *name,
                       const char *joint) {
    DEFER(buf_free) struct buf spec = buf_with_limit(SPEC_MAX_BYTES);
    struct value value = option_value(option);
    buf_printf(&spec, "%s%s%s%s[", option->kind == OPTION_LIST ? "*" : "", dashes, name,
               value.kind == VALUE_NONE ? "" : joint);
    put_escaped(&spec, option->help, "\\[]");
    buf_put_u8(&spec, ']');
    if (value.kind != VALUE_NONE) {
        buf_put_u8(&spec, ':');
        put_escaped(&spec, option->placeholder, "\\:");
        if (value.kind == VALUE_CHOICE) {
            buf_printf(&spec, ":(%s)", value.choices);
        } else {
            buf_printf(&spec, ":%s", actions[value.kind]);
        }
    }
    put_element(out, &spec);
}

static void put_command(struct buf *out, const struct command *command) {
    buf_printf(out, "    '%s') specs=(\n", command_name(command).text);
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)); i++) {
        put_option(out, option, "--", option->name, "=");
        if (option->letter) {
            put_option(out, option, "-", (char[]){option->letter, '\0'}, "+");
        }
    }
    DEFER(buf_free) struct buf spec = buf_with_limit(SPEC_MAX_BYTES);
    struct operand operand;
    for (struct slice rest = slice_from_text(command->operands); operand_take(&rest, &operand);) {
        buf_put_text(&spec, operand.repeats ? "*:" : operand.is_optional ? "::" : ":");
        buf_put(&spec, operand.name);
        if (operand.kind == VALUE_TEXT) {
            // A plain hint would keep zsh from completing an option in the operand's place.
            buf_printf(&spec, ": _guard '^-*' %s", PRINTABLE(operand.name));
        } else {
            buf_printf(&spec, ":%s", actions[operand.kind]);
        }
        put_element(out, &spec);
    }
    buf_put_text(out, "    ) ;;\n");
}

void zsh_put_cases(struct buf *out) {
    put_each(out, put_group, put_command);
}
