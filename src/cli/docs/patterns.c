#include "cli/docs/patterns.h"

#include "client/docs.h"
#include "local/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Well above the server's own limit, so that its message is the one that users see.
#define PATTERNS_MAX_BYTES (32 * MIB)

void patterns_free(struct patterns *patterns) {
    buf_free(&patterns->text);
    free(patterns->items);
}

static void add(struct patterns *patterns, struct slice pattern) {
    buf_put_prefixed(&patterns->text, pattern);
    patterns->count++;
}

static result add_file(struct patterns *patterns, const char *path, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(PATTERNS_MAX_BYTES);
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    TRY(is_stdin ? file_read_fd(STDIN_FILENO, name, &text, err) : file_read(path, &text, err));
    TRY_CTX(text_decode(&text, err), err, "%s", name);
    for (struct slice rest = buf_slice(&text); rest.len;) {
        struct slice line = slice_take_field(&rest, '\n');
        slice_skip_suffix(&line, "\r");
        add(patterns, line);
    }
    return OK;
}

// As people copy bytes: 00ff, 0x00FF, 00 ff, 00:ff or \x00\xff.
static result add_hex(struct patterns *patterns, const char *text, struct err *err) {
    DEFER(buf_free) struct buf bytes = buf_with_limit(PATTERNS_MAX_BYTES);
    for (struct slice rest = slice_from_text(text); rest.len;) {
        if (slice_skip_prefix(&rest, " ") || slice_skip_prefix(&rest, ":") || slice_skip_prefix(&rest, "0x") ||
            slice_skip_prefix(&rest, "\\x")) {
            continue;
        }
        uint8_t byte = 0;
        REQUIRE(slice_to_bytes_from_hex(slice_take_up_to(&rest, 2), &byte, 1), err, ERR_MALFORMED,
                "--hex takes pairs of hex digits, such as 00ff1b");
        buf_put_u8(&bytes, byte);
    }
    TRY(buf_finish(&bytes, "--hex", err));
    REQUIRE(bytes.len, err, ERR_MALFORMED, "--hex needs at least one byte");
    add(patterns, buf_slice(&bytes));
    return OK;
}

result patterns_gather(const struct args *args, struct patterns *out, struct err *err) {
    out->text = buf_with_limit(PATTERNS_MAX_BYTES);
    const char *operand = args->operands[1];
    const char *hex = args_text(args, "hex");
    int ways = (operand != NULL) + (hex != NULL) + (args_text(args, "regexp") || args_text(args, "file"));
    REQUIRE(ways, err, ERR_MALFORMED, "give a COLLECTION and then a PATTERN, or -e, -f or --hex");
    REQUIRE(ways == 1, err, ERR_MALFORMED,
            "give only one of PATTERN, -e or -f, and --hex; to search some of the documents, use --prefix");
    if (operand) {
        add(out, slice_from_text(operand));
    } else if (hex) {
        TRY(add_hex(out, hex, err));
    }
    struct args_list given = args_list(args, "regexp");
    for (const char **pattern = given.items; *pattern; pattern++) {
        add(out, slice_from_text(*pattern));
    }
    given = args_list(args, "file");
    for (const char **path = given.items; *path; path++) {
        TRY(add_file(out, *path, err));
    }
    TRY(buf_finish(&out->text, "the list of patterns", err));
    out->items = calloc(max_u64(out->count, 1), sizeof *out->items);
    REQUIRE_MEMORY(out->items, err);
    struct cloister_bytes *item = out->items;
    for (struct slice rest = buf_slice(&out->text), pattern; slice_take_prefixed(&rest, &pattern);) {
        *item++ = bytes_from_slice(pattern);
    }
    return OK;
}
