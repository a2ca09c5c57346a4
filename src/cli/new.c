// `cloister new`: writes a project from the files that cmake/projects.cmake builds into this program.
#include "cli/app_name.h"
#include "cli/commands.h"
#include "cli/kit/output.h"
#include "local/file.h"
#include "wire/json_write.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#define EVERY_LANGUAGE "common"
#define MAX_OPEN_FOLDERS 8

// For each file, three C strings: its language, its path in the project, and its text. An empty language ends them.
extern const char project_files[];

static const char *take_string(const char **cursor) {
    const char *text = *cursor;
    *cursor = strchr(text, '\0') + 1;
    return text;
}

result new_check_language(const char *text, struct err *err) {
    struct slice name = slice_from_text(text);
    REQUIRE(slice_is(name, "c") || slice_is(name, "rust") || slice_is(name, "js") || slice_is(name, "python"), err,
            ERR_MALFORMED, "'%s' is not c, rust, js or python", PRINTABLE(name));
    return OK;
}

// The project's folder names the component, and that names the app.
static result name_from_folder(const char *folder, struct app_name *name, struct err *err) {
    const char *slash = strrchr(folder, '/');
    struct slice given = slice_from_text(slash ? slash + 1 : folder);
    *name = app_name_from_path(folder);
    REQUIRE(given.len && slice_is(given, name->text), err, ERR_MALFORMED,
            "'%s' cannot be the name of an app: use 1 to %d lower-case letters, digits, '-' and '_', starting with a "
            "letter or digit",
            PRINTABLE(given), APP_NAME_MAX_BYTES);
    return OK;
}

// Unlike the files of local/file.h, these are ordinary sources, whose modes are left to the umask.
static result write_file(const char *folder, const char *name, const char *text, struct err *err) {
    struct path path;
    TRY(path_join(&path, folder, name, err));
    for (char *slash = strchr(path.text + strlen(folder) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path.text, ACCESSPERMS);
        *slash = '/';
    }
    mode_t mode = strncmp(text, "#!", 2) == 0 ? ACCESSPERMS : DEFFILEMODE;
    DEFER(fd_close) int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    REQUIRE(fd >= 0 && dprintf(fd, "%s", text) >= 0, err, ERR_IO, "cannot write %s: %s", path.text, strerror(errno));
    return OK;
}

static result write_files(const char *folder, const char *language, struct err *err) {
    for (const char *cursor = project_files; *cursor;) {
        const char *owner = take_string(&cursor);
        const char *name = take_string(&cursor);
        const char *text = take_string(&cursor);
        if (strcmp(owner, language) == 0 || strcmp(owner, EVERY_LANGUAGE) == 0) {
            TRY(write_file(folder, name, text, err));
        }
    }
    return OK;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static result write_project(const char *folder, const char *language, struct err *err) {
    if (mkdir(folder, ACCESSPERMS) != 0) {
        REQUIRE(errno != EEXIST, err, ERR_CONFLICT, "%s already exists, and nothing is overwritten; pick another name",
                folder);
        return FAIL(err, ERR_IO, "cannot make %s: %s", folder, strerror(errno));
    }
    result outcome = write_files(folder, language, err);
    if (failed(outcome)) {
        nftw(folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    }
    return outcome;
}

static void put_next_commands(struct buf *out, const char *folder, const char *name) {
    buf_printf(out, "Made %s. To build it, then deploy and call it on a running `cloister serve`:\n  ", folder);
    output_put_shell_word(out, slice_from_text(folder));
    buf_printf(out, "/build\n  cloister deploy ");
    output_put_shell_word(out, slice_from_text(folder));
    buf_printf(out, "/%s.wasm\n  cloister call %s hello '{\"name\":\"Ada\"}'\n", name, name);
}

static void put_json(struct buf *out, const char *folder, const char *name) {
    json_open(out, '{');
    json_member_text(out, "name", name);
    json_member_text(out, "folder", folder);
    json_close(out, '}');
    buf_put_u8(out, '\n');
}

result command_new(const struct args *args, struct err *err) {
    const char *folder = args->operands[0];
    struct app_name name;
    TRY(name_from_folder(folder, &name, err));
    TRY(write_project(folder, args_text(args, "lang"), err));
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    (args_text(args, "json") ? put_json : put_next_commands)(&text, folder, name.text);
    return output_write(stdout, &text, err);
}
