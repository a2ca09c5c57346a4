#include "cli/kit/settings.h"

#include "cli/kit/output.h"
#include "cli/kit/settings_file.h"
#include "cli/kit/suggest.h"
#include "local/file.h"
#include "local/text.h"

#include <stdlib.h>
#include <unistd.h>

#define CONFIG_VARIABLE "CLOISTER_CONFIG"
#define COMMAND_SETTINGS_MAX 64

struct reading {
    const struct command *commands;
    struct args *args;
    struct settings_values *values;
    enum origin origin;
    struct slice folder;  // of the file, with its last slash
};

// What the file says about each of the command's settings.
struct mention {
    size_t line_number;
    struct settings_line line;
};

void settings_values_free(struct settings_values *values) {
    while (values->count) {
        free(values->items[--values->count]);
    }
}

// Also finds the nearest name.
static bool is_any_commands_setting(const struct command *commands, struct suggestion *suggestion) {
    for (const struct command *command = commands; command->name; command++) {
        for (const struct option *option = command->settings; option && option->name; option++) {
            suggestion_offer(suggestion, option->name);
        }
    }
    return suggestion->best && !suggestion->distance;
}

static bool is_path(const struct option *option, struct slice value) {
    struct slice shape = slice_from_text(option->placeholder ? option->placeholder : "");
    return slice_is(shape, "FILE") || slice_is(shape, "DIR") ||
           (slice_is(shape, "FILE|URL") && !memmem(value.data, value.len, "://", 3));
}

// No shell has seen a path in the file, and a service's working folder has nothing to do with it.
static void put_base(const struct reading *reading, struct slice *path, struct buf *out) {
    const char *home = getenv("HOME");
    if (home && slice_skip_prefix(path, "~/")) {
        buf_printf(out, "%s/", home);
    } else if (path->data[0] != '/') {
        buf_put(out, reading->folder);
    }
}

static result give_one(const struct reading *reading, const struct option *option, struct slice value,
                       struct err *err) {
    struct settings_values *values = reading->values;
    REQUIRE(value.len, err, ERR_MALFORMED, "it needs a value: %s",
            option->placeholder ? option->placeholder : "true or false");
    REQUIRE(values->count < COUNT_OF(values->items), err, ERR_LIMIT, "more than %d options", ARGS_MAX_OPTIONS);
    DEFER(buf_free) struct buf text = buf_with_limit(SETTINGS_FILE_MAX_BYTES);
    if (is_path(option, value)) {
        put_base(reading, &value, &text);
    }
    buf_put(&text, value);
    TRY(buf_finish(&text, "the value", err));
    char *kept = strndup((const char *)text.data, text.len);
    REQUIRE_MEMORY(kept, err);
    values->items[values->count++] = kept;
    return args_give(reading->args, option, kept, reading->origin, err);
}

static result give(const struct reading *reading, const struct option *option, const struct settings_line *line,
                   struct err *err) {
    struct slice rest = !line->has_value && option->kind == OPTION_FLAG ? SLICE("true") : line->value;
    if (option->kind != OPTION_LIST || (line->is_quoted && is_path(option, rest))) {
        return give_one(reading, option, rest, err);
    }
    do {
        TRY(give_one(reading, option, slice_trim(slice_take_field(&rest, ',')), err));
    } while (rest.len);
    return OK;
}

// Other software makes variables with our prefix too: Kubernetes does, for a service of our name. So none is an error.
static result warn_of_misspellings(const struct command *commands, struct err *err) {
    for (char **entry = environ; *entry; entry++) {
        struct slice rest = slice_from_text(*entry);
        struct slice variable = slice_take_field(&rest, '=');
        struct settings_name name = settings_name_of(variable);
        struct suggestion suggestion = {.typed = slice_from_text(name.text)};
        struct slice unprefixed = variable;
        if (slice_skip_prefix(&unprefixed, VARIABLE_PREFIX) && !slice_is(variable, CONFIG_VARIABLE) &&
            !is_any_commands_setting(commands, &suggestion) && suggestion.best) {
            TRY(output_complain(err, "warning: %s is not a setting; did you mean %s?", PRINTABLE(variable),
                                settings_variable_of(suggestion.best).text));
        }
    }
    return OK;
}

static result apply_variables(const struct reading *reading, struct err *err) {
    for (const struct option *option = reading->args->command->settings; option->name; option++) {
        struct settings_name variable = settings_variable_of(option->name);
        const char *text = getenv(variable.text);
        struct settings_line line = {.value = slice_trim(slice_from_text(text ? text : "")), .has_value = true};
        TRY_CTX(line.value.len ? give(reading, option, &line, err) : OK, err, "%s", variable.text);
    }
    return warn_of_misspellings(reading->commands, err);
}

static result check_known(const struct command *commands, struct slice spelling, struct err *err) {
    struct settings_name name = settings_name_of(spelling);
    struct suggestion suggestion = {.typed = slice_from_text(name.text)};
    bool is_known = is_any_commands_setting(commands, &suggestion);
    REQUIRE(is_known || suggestion.best, err, ERR_MALFORMED,
            "there is no setting '%s'; `cloister serve --help` lists them", PRINTABLE(spelling));
    REQUIRE(is_known, err, ERR_MALFORMED, "there is no setting '%s'; did you mean '%s'?", PRINTABLE(spelling),
            suggestion.best);
    return OK;
}

// Gives a list's values at once, and notes any other.
static result take_line(const struct reading *reading, struct slice *text, size_t number, struct mention *mentions,
                        struct err *err) {
    const struct command *command = reading->args->command;
    struct settings_line line;
    TRY(settings_line_take(text, &line, err));
    const struct option *option = command_find_setting(command, settings_name_of(line.name).text);
    if (!option) {
        return line.name.len ? check_known(reading->commands, line.name, err) : OK;
    }
    if (option->kind == OPTION_LIST) {
        TRY_CTX(give(reading, option, &line, err), err, "%s", option->name);
        return OK;
    }
    ASSERT(option - command->settings < COMMAND_SETTINGS_MAX);
    struct mention *mention = &mentions[option - command->settings];
    REQUIRE(!mention->line_number, err, ERR_MALFORMED, "%s is set on line %zu already; remove one of the two",
            option->name, mention->line_number);
    *mention = (struct mention){number, line};
    return OK;
}

// Text that is copied from a web page often has these where it shows spaces.
static void replace_no_break_spaces(struct buf *text) {
    DEFER(buf_free) struct buf original = buf_move(text);
    for (struct slice rest = buf_slice(&original); rest.len;) {
        buf_put(text, slice_skip_prefix(&rest, "\xC2\xA0") ? SLICE(" ") : slice_take_up_to(&rest, 1));
    }
}

static result apply_file(struct reading *reading, const char *path, struct err *err) {
    DEFER(buf_free) struct buf contents = buf_with_limit(SETTINGS_FILE_MAX_BYTES);
    TRY(file_read(path, &contents, err));
    TRY_CTX(text_decode(&contents, err), err, "%s", path);
    replace_no_break_spaces(&contents);
    TRY(buf_finish(&contents, path, err));
    const char *slash = strrchr(path, '/');
    reading->folder = slice_new(path, slash ? (size_t)(slash + 1 - path) : 0);
    reading->origin = ORIGIN_FILE;
    struct mention mentions[COMMAND_SETTINGS_MAX] = {0};
    struct slice text = buf_slice(&contents);
    for (size_t number = 1; text.len; number++) {
        TRY_CTX(take_line(reading, &text, number, mentions, err), err, "%s, line %zu", path, number);
    }
    // In the table's order, so that the order of the lines never decides between rivals.
    const struct option *settings = reading->args->command->settings;
    for (size_t i = 0; i < COMMAND_SETTINGS_MAX; i++) {
        TRY_CTX(mentions[i].line_number ? give(reading, &settings[i], &mentions[i].line, err) : OK, err,
                "%s, line %zu: %s", path, mentions[i].line_number, settings[i].name);
    }
    return OK;
}

result settings_apply(const struct command *commands, struct args *args, struct settings_values *values,
                      struct err *err) {
    if (!args->command->settings) {
        return OK;
    }
    struct reading reading = {commands, args, values, ORIGIN_VARIABLE};
    TRY(apply_variables(&reading, err));
    const char *path = args_text(args, "config") ? args_text(args, "config") : getenv(CONFIG_VARIABLE);
    return path && *path ? apply_file(&reading, path, err) : OK;
}
