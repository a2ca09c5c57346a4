#include "cli/kit/command.h"

#include <stdio.h>

static const struct option file_options[] = {
    {"config", "FILE", "A file of settings (default $CLOISTER_CONFIG)", OPTION_TEXT},
    {0},
};

const struct option options_of_all[] = {
    {"json", .help = "Print JSON"},
    {0},
};

const struct option *command_option(const struct command *command, size_t index) {
    const struct option *lists[] = {command->options, command->settings, command->settings ? file_options : NULL,
                                    options_of_all};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct option *option = lists[i]; option && option->name; option++) {
            if (index-- == 0) {
                return option;
            }
        }
    }
    return NULL;
}

struct command_name command_name(const struct command *command) {
    struct command_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%s%s", command->group ? command->group : "",
                   command->group ? " " : "", command->name);
    return name;
}

const struct option *command_find_option(const struct command *command, struct slice name) {
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)) && !slice_is(name, option->name); i++) {
    }
    return option;
}

const struct option *command_find_setting(const struct command *command, const char *name) {
    for (const struct option *option = command->settings; option && option->name; option++) {
        if (strcmp(option->name, name) == 0) {
            return option;
        }
    }
    return NULL;
}
