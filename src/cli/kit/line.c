#include "cli/kit/line.h"

#include <ctype.h>

static const struct option *find_anywhere(const struct command *commands, struct slice name) {
    for (const struct command *command = commands; command->name; command++) {
        const struct option *option = command_find_option(command, name);
        if (option) {
            return option;
        }
    }
    return NULL;
}

static bool takes_value(const struct command *commands, struct slice name) {
    const struct option *option = find_anywhere(commands, name);
    return option && option->kind != OPTION_FLAG;
}

// Neither `-`, for standard input, nor a negative number is an option.
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

// Returns how many words it used.
static size_t split_option(const struct command *commands, const char *const *words, struct typed_option *out) {
    const char *name = words[0] + (words[0][1] == '-' ? 2 : 1);
    const char *equals = strchr(name, '=');
    out->name = slice_new(name, equals ? (size_t)(equals - name) : strlen(name));
    out->value = equals ? equals + 1 : NULL;
    if (equals || !words[1] || strncmp(words[1], "--", 2) == 0 || !takes_value(commands, out->name)) {
        return 1;
    }
    out->value = words[1];
    return 2;
}

// The first word settles a letter that has two meanings. Before that word it has the later one.
static const struct option *find_letter(const struct command *commands, const struct line *line, char letter) {
    const struct option *found = NULL;
    for (const struct command *command = commands; command->name; command++) {
        bool is_named =
            line->plain_count && strcmp(command->group ? command->group : command->name, line->plain[0]) == 0;
        for (size_t i = 0; command_option(command, i); i++) {
            if (command_option(command, i)->letter != letter) {
                continue;
            }
            found = command_option(command, i);
            if (is_named) {
                return found;
            }
        }
    }
    return found;
}

// One dash before a whole name, as in -fuel, still means that name.
static bool is_letters(const struct command *commands, const struct line *line, const char *word) {
    return find_letter(commands, line, word[1]) &&
           !find_anywhere(commands, slice_new(word + 1, strcspn(word + 1, "=")));
}

static result add_typed(struct line *line, struct typed_option option, struct err *err) {
    REQUIRE(line->option_count < ARGS_MAX_OPTIONS, err, ERR_LIMIT, "more than %d options", ARGS_MAX_OPTIONS);
    line->options[line->option_count++] = option;
    return OK;
}

// A letter that takes a value takes the rest of the word, or else the next word, whatever that looks like.
static result split_letters(const struct command *commands, const char *const *words, struct line *line, size_t *used,
                            struct err *err) {
    *used = 1;
    for (const char *letter = words[0] + 1; *letter; letter++) {
        const struct option *option = find_letter(commands, line, *letter);
        REQUIRE(option, err, ERR_MALFORMED, "there is no option -%s, as in %s", PRINTABLE(slice_new(letter, 1)),
                PRINTABLE(slice_from_text(words[0])));
        if (option->kind != OPTION_FLAG) {
            *used += !letter[1] && words[1];
            return add_typed(
                line, (struct typed_option){slice_from_text(option->name), letter[1] ? letter + 1 : words[1]}, err);
        }
        TRY(add_typed(line, (struct typed_option){slice_from_text(option->name)}, err));
    }
    return OK;
}

result line_split(const struct command *commands, const char *const *words, struct line *line, struct err *err) {
    for (bool has_options = true; *words; words++) {
        if (!has_options || !is_option(*words)) {
            if (line->plain_count < MAX_PLAIN_WORDS) {
                line->plain[line->plain_count++] = *words;
            }
        } else if (strcmp(*words, "--") == 0) {
            has_options = false;
        } else if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            line->wants_help = true;
        } else if (strcmp(*words, "--version") == 0) {
            line->wants_version = true;
        } else if (is_letters(commands, line, *words)) {
            size_t used = 0;
            TRY(split_letters(commands, words, line, &used, err));
            words += used - 1;
        } else {
            struct typed_option option;
            words += split_option(commands, words, &option) - 1;
            TRY(add_typed(line, option, err));
        }
    }
    return OK;
}
