#include "cli/docs/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define REQUIRE_WRITTEN(condition, draft, err)                                                                         \
    REQUIRE(condition, err, ERR_IO, "cannot write %s: %s", (draft)->path, strerror(errno))

static void choose_temporary(struct draft *draft) {
    uint64_t random = 0;
    ASSERT(getrandom(&random, sizeof random, 0) == sizeof random);
    (void)snprintf(draft->temporary, sizeof draft->temporary, ".cloister-%016" PRIx64 ".part", random);
}

// Where the file system can, the file has no name, so that not even Ctrl-C leaves it behind.
static result create(struct draft *draft, struct err *err) {
    draft->fd = openat(draft->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (draft->fd < 0) {
        choose_temporary(draft);
        draft->fd = openat(draft->folder, draft->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    }
    REQUIRE_WRITTEN(draft->fd >= 0, draft, err);
    // A private file stays private when it is replaced.
    struct stat old;
    bool replaces = fstatat(draft->folder, draft->name, &old, 0) == 0 && S_ISREG(old.st_mode);
    REQUIRE_WRITTEN(!replaces || fchmod(draft->fd, old.st_mode & ACCESSPERMS) == 0, draft, err);
    return OK;
}

result draft_open(struct draft *draft, const char *path, struct err *err) {
    draft->path = path;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        draft->fd = open(path, O_WRONLY | O_CLOEXEC);
        REQUIRE_WRITTEN(draft->fd >= 0, draft, err);
        return OK;
    }
    // The user means where a link leads, as with /dev/stdout.
    const char *real = realpath(path, draft->resolved.text) ? draft->resolved.text : path;
    const char *slash = strrchr(real, '/');
    draft->name = slash ? slash + 1 : real;
    struct path folder = {"."};
    REQUIRE(!slash || slice_to_text(slice_new(real, (size_t)(draft->name - real)), folder.text, sizeof folder.text),
            err, ERR_LIMIT, "the path is too long");
    draft->folder = open(folder.text, FOLDER_FLAGS);
    REQUIRE_WRITTEN(draft->folder >= 0, draft, err);
    return create(draft, err);
}

static bool stays_inside(struct slice name) {
    struct slice part = {0};
    for (bool is_last = false; !is_last;) {
        is_last = !slice_contains(name, '/');
        part = slice_take_field(&name, '/');
        if (!part.len || slice_is(part, ".") || slice_is(part, "..")) {
            return false;
        }
    }
    return true;
}

static result descend(struct draft *draft, struct slice part, struct err *err) {
    char name[NAME_MAX + 1];
    REQUIRE(slice_to_text(part, name, sizeof name), err, ERR_LIMIT, "cannot write %s: a folder's name is too long",
            draft->path);
    REQUIRE_WRITTEN(mkdirat(draft->folder, name, 0777) == 0 || errno == EEXIST, draft, err);
    int inner = openat(draft->folder, name, FOLDER_FLAGS | O_NOFOLLOW);
    REQUIRE(inner >= 0 || errno != ENOTDIR, err, ERR_CONFLICT, "cannot write %s: %s is a file or a link, not a folder",
            draft->path, name);
    REQUIRE_WRITTEN(inner >= 0, draft, err);
    fd_close(&draft->folder);
    draft->folder = inner;
    return OK;
}

result draft_open_inside(struct draft *draft, const char *folder, const char *name, struct err *err) {
    struct slice rest = slice_from_text(name);
    REQUIRE(stays_inside(rest), err, ERR_MALFORMED,
            "the name '%s' is not a plain path inside the folder; save that document with --out", PRINTABLE(rest));
    TRY(path_join(&draft->resolved, folder, name, err));
    draft->path = draft->resolved.text;
    REQUIRE_WRITTEN(mkdir(folder, 0777) == 0 || errno == EEXIST, draft, err);
    draft->folder = open(folder, FOLDER_FLAGS);
    REQUIRE_WRITTEN(draft->folder >= 0, draft, err);
    for (struct slice part; slice_split(rest, '/', &part, &rest);) {
        TRY(descend(draft, part, err));
    }
    draft->name = (const char *)rest.data;
    return create(draft, err);
}

result draft_write(struct draft *draft, struct slice bytes, struct err *err) {
    REQUIRE_WRITTEN(fd_write_all(draft->fd, bytes), draft, err);
    return OK;
}

result draft_commit(struct draft *draft, struct err *err) {
    if (draft->name && !*draft->temporary) {
        char self[32];
        (void)snprintf(self, sizeof self, "/proc/self/fd/%d", draft->fd);
        choose_temporary(draft);
        REQUIRE_WRITTEN(linkat(AT_FDCWD, self, draft->folder, draft->temporary, AT_SYMLINK_FOLLOW) == 0, draft, err);
    }
    // A network file system may report a full disk only now.
    REQUIRE_WRITTEN(close(fd_take(&draft->fd)) == 0, draft, err);
    REQUIRE_WRITTEN(!draft->name || renameat(draft->folder, draft->temporary, draft->folder, draft->name) == 0, draft,
                    err);
    *draft->temporary = '\0';
    return OK;
}

void draft_close(struct draft *draft) {
    if (*draft->temporary) {
        unlinkat(draft->folder, draft->temporary, 0);
    }
    fd_close(&draft->fd);
    fd_close(&draft->folder);
}
