// Usage: reference TEMPLATE OUTPUT
// Fills in a man page or a shell's completion from the table of commands. It runs during the build and is not shipped.
#include "local/file.h"
#include "parts.h"

#include <stdio.h>

#define TEXT_MAX_BYTES (4 * MIB)

static void put_version(struct buf *out) {
    buf_put_text(out, CLOISTER_VERSION);
}

static const struct part {
    const char *marker;
    void (*put)(struct buf *out);
} parts[] = {
    {"{{version}}", put_version},
    {"{{man commands}}\n", man_put_commands},
    {"{{man client options}}\n", man_put_client_options},
    {"{{man settings}}\n", man_put_settings},
    {"{{bash cases}}\n", bash_put_cases},
    {"{{zsh cases}}\n", zsh_put_cases},
    {"{{fish rules}}\n", fish_put_rules},
};

static const struct part *take_marker(struct slice *in) {
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (slice_skip_prefix(in, parts[i].marker)) {
            return &parts[i];
        }
    }
    return NULL;
}

static result fill(const char *template_path, const char *output_path, struct err *err) {
    DEFER(buf_free) struct buf template = buf_with_limit(TEXT_MAX_BYTES);
    DEFER(buf_free) struct buf out = buf_with_limit(TEXT_MAX_BYTES);
    TRY(file_read(template_path, &template, err));
    for (struct slice in = buf_slice(&template); in.len;) {
        const struct part *part = take_marker(&in);
        if (part) {
            part->put(&out);
            continue;
        }
        REQUIRE(!slice_skip_prefix(&in, "{{"), err, ERR_MALFORMED, "%s has an unknown marker: {{%s", template_path,
                PRINTABLE(slice_take_field(&in, '\n')));
        buf_put(&out, slice_take_up_to(&in, 1));
    }
    TRY(buf_finish(&out, output_path, err));
    return file_replace(output_path, buf_slice(&out), FILE_MODE_PUBLIC, err);
}

int main(int argc, char **argv) {
    struct err err = {.message = "give a template and the file to write"};
    if (argc != 3 || failed(fill(argv[1], argv[2], &err))) {
        fprintf(stderr, "reference: %s\n", err.message);
        return 1;
    }
    return 0;
}
