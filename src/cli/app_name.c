#include "cli/app_name.h"

#include "base/slice.h"

#include <ctype.h>

struct app_name app_name_from_path(const char *path) {
    struct slice stem = slice_from_text(path);
    struct slice before;
    struct slice after;
    if (slice_split_last(stem, '/', &before, &after)) {
        stem = after;
    }
    if (slice_split_last(stem, '.', &before, &after)) {
        stem = before;
    }
    struct app_name name = {""};
    size_t len = 0;
    bool has_gap = false;
    for (uint8_t byte = 0; slice_take_u8(&stem, &byte) && len + has_gap < APP_NAME_MAX_BYTES;) {
        if (!isalnum(byte) && !(len && (byte == '-' || byte == '_'))) {
            has_gap = len > 0;
            continue;
        }
        if (has_gap && isalnum(byte) && isalnum((uint8_t)name.text[len - 1])) {
            name.text[len++] = '-';
        }
        name.text[len++] = (char)tolower(byte);
        has_gap = false;
    }
    return name;
}
