#include "cli/docs/inputs.h"

#include "cli/kit/output.h"
#include "client/docs.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

DEFINE_FREEP(FTS, fts_close)

void inputs_free(struct inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        free(inputs->items[i].path);
        free(inputs->items[i].name);
    }
    free(inputs->items);
}

static result add(struct inputs *inputs, const char *path, const char *lead, const char *name, uint64_t length,
                  struct err *err) {
    if (inputs->count == inputs->capacity) {
        size_t capacity = max_u64(2 * inputs->capacity, 16);
        struct input *items = reallocarray(inputs->items, capacity, sizeof *items);
        REQUIRE_MEMORY(items, err);
        inputs->items = items;
        inputs->capacity = capacity;
    }
    char *joined = NULL;
    REQUIRE_MEMORY(asprintf(&joined, "%s%s", lead, name) >= 0, err);
    struct input *input = &inputs->items[inputs->count++];
    *input = (struct input){path ? strdup(path) : NULL, joined, length};
    REQUIRE_MEMORY(input->path || !path, err);
    return docs_check_name(slice_from_text(joined), err);
}

static struct slice without_final_slashes(const char *path) {
    struct slice rest = slice_from_text(path);
    while (slice_skip_suffix(&rest, "/")) {
    }
    return rest;
}

static struct slice last_part(const char *path) {
    struct slice whole = without_final_slashes(path);
    struct slice last;
    return slice_split_last(whole, '/', &(struct slice){0}, &last) ? last : whole;
}

// Links are not followed inside a folder: they could lead anywhere, and the upload would take that along.
static result add_entry(struct inputs *inputs, const FTSENT *entry, const char *lead, size_t root_len,
                        struct err *err) {
    switch (entry->fts_info) {
    case FTS_D:
    case FTS_DP:
        return OK;
    case FTS_F: {
        const char *inside = entry->fts_path + root_len;
        return add(inputs, entry->fts_path, lead, inside + strspn(inside, "/"), (uint64_t)entry->fts_statp->st_size,
                   err);
    }
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return FAIL(err, ERR_IO, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
    default:
        return output_complain(err, "warning: leaving out %s, which is not a regular file", entry->fts_path);
    }
}

static result add_folder(struct inputs *inputs, const char *path, const char *prefix, struct err *err) {
    struct slice own = last_part(path);
    bool is_named = own.len && !slice_is(own, ".") && !slice_is(own, "..");
    DEFER(buf_free) struct buf lead = buf_with_limit(PATH_MAX);
    buf_put_text(&lead, prefix);
    if (is_named) {
        buf_put(&lead, own);
        buf_put_u8(&lead, '/');
    }
    buf_put_u8(&lead, '\0');
    TRY(buf_finish(&lead, "the name", err));
    DEFER(fts_closep) FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    REQUIRE(walk, err, ERR_IO, "cannot read %s: %s", path, strerror(errno));
    for (;;) {
        errno = 0;
        const FTSENT *entry = fts_read(walk);
        if (!entry) {
            REQUIRE(!errno, err, ERR_IO, "cannot read %s: %s", path, strerror(errno));
            return OK;
        }
        TRY(add_entry(inputs, entry, (const char *)lead.data, without_final_slashes(path).len, err));
    }
}

static result add_operand(struct inputs *inputs, const char *path, const char *prefix, const char *name,
                          struct err *err) {
    if (strcmp(path, "-") == 0) {
        REQUIRE(name, err, ERR_MALFORMED, "name some files, or give standard input a name with --name");
        return add(inputs, NULL, prefix, name, CLOISTER_UNKNOWN_LENGTH, err);
    }
    struct stat status;
    if (stat(path, &status) != 0) {
        enum err_code code = errno == ENOENT ? ERR_NOT_FOUND : ERR_IO;
        return FAIL(err, code, "cannot read %s: %s", path, strerror(errno));
    }
    if (S_ISDIR(status.st_mode)) {
        REQUIRE(!name, err, ERR_MALFORMED, "%s is a folder; use --prefix instead of --name", path);
        return add_folder(inputs, path, prefix, err);
    }
    const char *slash = strrchr(path, '/');
    const char *own = slash ? slash + 1 : path;
    return add(inputs, path, prefix, name ? name : own,
               S_ISREG(status.st_mode) ? (uint64_t)status.st_size : CLOISTER_UNKNOWN_LENGTH, err);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct input *)a)->name, ((const struct input *)b)->name);
}

result inputs_gather(const struct args *args, struct inputs *out, struct err *err) {
    const char *const *paths = args->operands[1] ? args->operands + 1 : (const char *const[]){"-", NULL};
    const char *name = args_text(args, "name");
    const char *prefix = args_text(args, "prefix");
    REQUIRE(!name || !paths[1], err, ERR_MALFORMED, "--name is for one file; use --prefix for several");
    for (; *paths; paths++) {
        TRY(add_operand(out, *paths, prefix ? prefix : "", name, err));
    }
    if (out->count) {
        qsort(out->items, out->count, sizeof *out->items, compare_names);
    }
    for (size_t i = 1; i < out->count; i++) {
        const struct input *pair = &out->items[i - 1];
        REQUIRE(compare_names(pair, pair + 1) != 0, err, ERR_CONFLICT,
                "%s and %s would both be named %s; put their folders instead, or each with its own --prefix",
                pair[0].path, pair[1].path, pair->name);
    }
    return OK;
}

const char *input_compression(struct slice start, const char *name) {
    static const struct {
        const char *magic;
        const char *suffix;
        const char *format;
    } formats[] = {
        {"%PDF-", "", "PDF"},   {"PK\3\4", ".docx", "DOCX"}, {"PK\3\4", ".xlsx", "XLSX"},
        {"PK\3\4", "", "zip"},  {"\x1F\x8B", "", "gzip"},    {"\x28\xB5\x2F\xFD", "", "zstd"},
        {"\3757zXZ", "", "xz"}, {"7z\xBC\xAF", "", "7z"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct slice rest = slice_from_text(name);
        if (slice_skip_suffix(&rest, formats[i].suffix) && slice_skip_prefix(&start, formats[i].magic)) {
            return formats[i].format;
        }
    }
    return NULL;
}
