#include "enclave/json/path.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define PATH_TEXT_BYTES 160

// Returns false once `text` is full.
static bool print_path(const struct json_path *path, char text[PATH_TEXT_BYTES]) {
    if (path->parent && !print_path(path->parent, text)) {
        return false;
    }
    size_t used = strlen(text);
    size_t room = PATH_TEXT_BYTES - used;
    // Names come from a validated component, which allows only letters, digits and hyphens.
    int len = path->name.len ? snprintf(text + used, room, "%s%.*s", path->parent ? "." : "", (int)path->name.len,
                                        (const char *)path->name.data)
                             : snprintf(text + used, room, "[%zu]", path->index);
    return (size_t)len < room;
}

result json_path_refuse(const struct json_path *path, struct err *err, const char *format, ...) {
    char cause[ERR_MESSAGE_MAX];
    va_list args;
    va_start(args, format);
    int len = vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    ASSERT(len >= 0);

    char text[PATH_TEXT_BYTES] = "";
    bool is_whole = print_path(path, text);
    return FAIL(err, ERR_MALFORMED, "param '%s%s': %s", text, is_whole ? "" : "...", cause);
}
