#include "cli/kit/args.h"

#include "cli/kit/suggest.h"

#include <string.h>

// The word that selects the command, at the top or within a group. NULL if it is in another group.
static const char *selector(const struct command *command, const char *group) {
    if (!group) {
        return command->group ? command->group : command->name;
    }
    return command->group && strcmp(command->group, group) == 0 ? command->name : NULL;
}

static result select_command(const struct command *commands, const char *word, struct args *args, struct err *err) {
    struct suggestion suggestion = {.typed = slice_from_text(word)};
    for (const struct command *command = commands; command->name; command++) {
        const char *name = selector(command, args->group);
        if (name && strcmp(name, word) == 0) {
            args->command = command->group && !args->group ? NULL : command;
            args->group = command->group;
            return OK;
        }
        if (name) {
            suggestion_offer(&suggestion, name);
        }
    }
    REQUIRE(suggestion.best, err, ERR_MALFORMED, "unknown command '%s'", PRINTABLE(suggestion.typed));
    return FAIL(err, ERR_MALFORMED, "unknown command '%s'; did you mean '%s'?", PRINTABLE(suggestion.typed),
                suggestion.best);
}

static result take_operands(const char *const *words, struct args *args, struct err *err) {
    size_t count = 0;
    for (struct slice wanted = slice_from_text(args->command->operands); wanted.len;) {
        struct slice name = slice_take_field(&wanted, ' ');
        REQUIRE(*words || slice_skip_prefix(&name, "["), err, ERR_MALFORMED, "%s is missing", PRINTABLE(name));
        args->operands[count++] = *words ? *words++ : NULL;
        for (bool repeats = slice_skip_suffix(&name, "...]"); repeats && *words; words++) {
            REQUIRE(count < ARGS_MAX_OPERANDS, err, ERR_LIMIT, "more than %d arguments; use a folder or a prefix",
                    ARGS_MAX_OPERANDS);
            args->operands[count++] = *words;
        }
    }
    REQUIRE(!*words, err, ERR_MALFORMED, "unexpected argument '%s'; put quotes around a value that has spaces",
            PRINTABLE(slice_from_text(*words)));
    return OK;
}

static result parse_number(const struct option *option, const char *text, uint64_t *out, struct err *err) {
    TRY(quantity_parse(option->quantity, text, out, err));
    REQUIRE(*out >= option->min, err, ERR_LIMIT, "%s is too small; the least is %s",
            quantity_format(option->quantity, *out).text, quantity_format(option->quantity, option->min).text);
    // As it was typed: rounded down, it could read the same as the most.
    REQUIRE(!option->max || *out <= option->max, err, ERR_LIMIT, "%s is too large; the most is %s", text,
            quantity_format(option->quantity, option->max).text);
    return OK;
}

static size_t find_given(const struct args *args, const char *name) {
    size_t index = 0;
    while (index < args->given_count && strcmp(args->given[index].option->name, name) != 0) {
        index++;
    }
    return index;
}

static bool is_among(struct slice word, const char *words) {
    for (struct slice rest = slice_from_text(words); rest.len;) {
        if (slice_equal_nocase(slice_take_field(&rest, ' '), word)) {
            return true;
        }
    }
    return false;
}

static result parse_flag(const char *value, struct given_option *given, struct err *err) {
    struct slice word = slice_from_text(value ? value : "true");
    given->text = is_among(word, "true yes on 1") ? "" : NULL;
    REQUIRE(given->text || is_among(word, "false no off 0"), err, ERR_MALFORMED, "'%s' is not true or false",
            PRINTABLE(word));
    return OK;
}

static result parse_value(const char *value, struct given_option *given, struct err *err) {
    const struct option *option = given->option;
    if (option->kind == OPTION_FLAG) {
        return parse_flag(value, given, err);
    }
    given->text = value;
    if (option->kind == OPTION_NUMBER) {
        return parse_number(option, value, &given->number, err);
    }
    return option->check ? option->check(value, err) : OK;
}

static enum origin origin_of(const struct args *args, const char *name) {
    size_t index = find_given(args, name);
    return index < args->given_count ? args->given[index].origin : ORIGIN_FALLBACK;
}

static bool is_overruled(const struct args *args, const struct option *option, enum origin origin) {
    return origin_of(args, option->name) < origin ||
           (origin != ORIGIN_COMMAND_LINE && option->rival && args_text(args, option->rival));
}

result args_give(struct args *args, const struct option *option, const char *value, enum origin origin,
                 struct err *err) {
    struct given_option given = {.option = option, .origin = origin};
    TRY(parse_value(value, &given, err));
    if (is_overruled(args, option, origin)) {
        return OK;
    }
    size_t index = option->kind == OPTION_LIST ? args->given_count : find_given(args, option->name);
    REQUIRE(index < ARGS_MAX_OPTIONS, err, ERR_LIMIT, "more than %d options", ARGS_MAX_OPTIONS);
    args->given[index] = given;
    args->given_count = max_u64(args->given_count, index + 1);
    return OK;
}

bool args_is_from_command_line(const struct args *args, const char *name) {
    return origin_of(args, name) == ORIGIN_COMMAND_LINE;
}

static result give_typed(struct args *args, const struct option *option, const char *value, struct err *err) {
    if (option->kind == OPTION_FLAG) {
        // --flag=false is there to overrule a variable or the file.
        REQUIRE(!value || command_find_setting(args->command, option->name) == option, err, ERR_MALFORMED,
                "--%s takes no value", option->name);
    } else {
        REQUIRE(value && (*value || option->may_be_empty), err, ERR_MALFORMED, "--%s needs a value: %s", option->name,
                option->placeholder);
    }
    TRY_CTX(args_give(args, option, value, ORIGIN_COMMAND_LINE, err), err, "--%s", option->name);
    return OK;
}

static result refuse_option(const struct command *command, struct slice name, struct err *err) {
    REQUIRE(name.len != 1, err, ERR_MALFORMED, "%s has no option -%s", command_name(command).text, PRINTABLE(name));
    struct suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, "help");
    for (size_t i = 0; command_option(command, i); i++) {
        suggestion_offer(&suggestion, command_option(command, i)->name);
    }
    REQUIRE(suggestion.best, err, ERR_MALFORMED, "%s has no option --%s", command_name(command).text, PRINTABLE(name));
    return FAIL(err, ERR_MALFORMED, "%s has no option --%s; did you mean --%s?", command_name(command).text,
                PRINTABLE(name), suggestion.best);
}

static result take_options(const struct line *line, struct args *args, struct err *err) {
    const struct option *option = NULL;
    for (size_t i = 0; i < line->option_count; i++) {
        option = command_find_option(args->command, line->options[i].name);
        TRY(option ? give_typed(args, option, line->options[i].value, err)
                   : refuse_option(args->command, line->options[i].name, err));
    }
    for (size_t i = 0; (option = command_option(args->command, i)); i++) {
        TRY(option->fallback ? args_give(args, option, option->fallback, ORIGIN_FALLBACK, err) : OK);
    }
    return OK;
}

result args_parse(const struct command *commands, const char *const *words, struct args *out, struct err *err) {
    *out = (struct args){0};
    struct line line = {0};
    TRY(line_split(commands, words, &line, err));
    out->wants_help = line.wants_help;
    out->wants_version = line.wants_version;
    const char *const *plain = line.plain;
    if (*plain && strcmp(*plain, "help") == 0) {
        out->wants_help = true;
        plain++;
    }
    for (; *plain && !out->command; plain++) {
        TRY(select_command(commands, *plain, out, err));
    }
    if (out->wants_version) {
        for (size_t i = 0; i < line.option_count; i++) {
            bool is_json = slice_is(line.options[i].name, options_of_all->name);
            TRY(is_json ? args_give(out, options_of_all, NULL, ORIGIN_COMMAND_LINE, err) : OK);
        }
    }
    if (out->wants_help || out->wants_version) {
        return OK;
    }
    REQUIRE(out->command, err, ERR_MALFORMED, "a command is missing");
    TRY(take_options(&line, out, err));
    return take_operands(plain, out, err);
}

const char *args_text(const struct args *args, const char *name) {
    size_t index = find_given(args, name);
    return index < args->given_count ? args->given[index].text : NULL;
}

uint64_t args_number(const struct args *args, const char *name) {
    size_t index = find_given(args, name);
    return index < args->given_count ? args->given[index].number : 0;
}

struct args_list args_list(const struct args *args, const char *name) {
    struct args_list list = {0};
    for (size_t i = 0, count = 0; i < args->given_count; i++) {
        if (strcmp(args->given[i].option->name, name) == 0) {
            list.items[count++] = args->given[i].text;
        }
    }
    return list;
}
