// Fills in what the command line leaves open: from CLOISTER_* variables, and then from the settings file.
#pragma once

#include "cli/kit/args.h"

#define SETTINGS_FILE_MAX_BYTES (256 * KIB)

// The values that `args` borrows. Start from zeroed memory.
struct settings_values {
    char *items[2 * ARGS_MAX_OPTIONS];
    size_t count;
};

void settings_values_free(struct settings_values *values);

// The file may also hold the settings of other `commands`. It warns of a variable that looks like a misspelt setting.
RESULT settings_apply(const struct command *commands, struct args *args, struct settings_values *values,
                      struct err *err);
