#include "cli/kit/settings_file.h"

#include <ctype.h>
#include <stdio.h>

static struct slice take_until(struct slice *in, struct slice ends) {
    size_t len = 0;
    while (len < in->len && !slice_contains(ends, in->data[len])) {
        len++;
    }
    return slice_take_up_to(in, len);
}

static bool is_comment_or_nothing(struct slice rest) {
    return !rest.len || rest.data[0] == '#' || rest.data[0] == ';';
}

// A # starts a comment only after a space, so that a URL or a path may hold one.
static struct slice cut_comment(struct slice value) {
    size_t len = 0;
    while (len < value.len && !(value.data[len] == '#' && (!len || isblank(value.data[len - 1])))) {
        len++;
    }
    return slice_trim(slice_take_up_to(&value, len));
}

static result read_value(struct slice rest, struct settings_line *out, struct err *err) {
    out->has_value = true;
    out->is_quoted = rest.len && slice_contains(SLICE("\"'"), rest.data[0]);
    if (!out->is_quoted) {
        out->value = cut_comment(rest);
        return OK;
    }
    uint8_t quote = *slice_take_up_to(&rest, 1).data;
    REQUIRE(slice_split(rest, quote, &out->value, &rest), err, ERR_MALFORMED, "the value lacks its closing quote");
    REQUIRE(is_comment_or_nothing(slice_trim(rest)), err, ERR_MALFORMED,
            "there is more after the closing quote; give each value a line of its own");
    return OK;
}

result settings_line_take(struct slice *text, struct settings_line *out, struct err *err) {
    *out = (struct settings_line){0};
    struct slice line = slice_trim(take_until(text, SLICE("\r\n")));
    slice_skip_prefix(text, "\r");
    slice_skip_prefix(text, "\n");
    REQUIRE(!slice_contains(line, '\0'), err, ERR_MALFORMED, "it holds a NUL byte; save the file as UTF-8");
    if (is_comment_or_nothing(line)) {
        return OK;
    }
    REQUIRE(!slice_contains(SLICE("[{"), line.data[0]), err, ERR_MALFORMED,
            "this file takes only lines of `name = value`, with no sections and no JSON");
    out->name = take_until(&line, SLICE("=: \t"));
    REQUIRE(out->name.len, err, ERR_MALFORMED, "the name is missing; write `name = value`");
    line = slice_trim(line);
    if (is_comment_or_nothing(line)) {
        return OK;
    }
    slice_take_up_to(&line, slice_contains(SLICE("=:"), line.data[0]));
    return read_value(slice_trim(line), out, err);
}

struct settings_name settings_name_of(struct slice spelling) {
    struct settings_name name = {0};
    slice_skip_prefix(&spelling, "--");
    slice_skip_prefix(&spelling, VARIABLE_PREFIX);
    for (size_t i = 0; i < min_u64(spelling.len, sizeof name.text - 1); i++) {
        name.text[i] = (char)(spelling.data[i] == '_' ? '-' : tolower(spelling.data[i]));
    }
    return name;
}

struct settings_name settings_variable_of(const char *name) {
    struct settings_name variable;
    (void)snprintf(variable.text, sizeof variable.text, VARIABLE_PREFIX "%s", name);
    for (char *letter = variable.text; *letter; letter++) {
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    }
    return variable;
}
