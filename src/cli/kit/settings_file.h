// The text of a settings file: lines of `name = value`. No I/O. docs/settings.md has the format.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#define VARIABLE_PREFIX "CLOISTER_"

struct settings_line {
    struct slice name;   // empty for a blank line or a comment
    struct slice value;  // without its quotes
    bool has_value;
    bool is_quoted;
};

// Takes one line, ended by LF, CRLF or CR, from text that is not empty.
RESULT settings_line_take(struct slice *text, struct settings_line *out, struct err *err);

struct settings_name {
    char text[64];
};
// An option's name, from any of its spellings: `server-name`, `--server-name`, `CLOISTER_SERVER_NAME`. It may be cut.
struct settings_name settings_name_of(struct slice spelling);
// The variable for an option's name.
struct settings_name settings_variable_of(const char *name);
