#include "local/file.h"

#include "local/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_STEP_BYTES (16 * KIB)
#define WORD_FILE_MAX_BYTES (64 * KIB)

result path_join(struct path *out, const char *folder, const char *name, struct err *err) {
    int len = snprintf(out->text, sizeof out->text, "%s/%s", folder, name);
    REQUIRE(len > 0 && (size_t)len < sizeof out->text, err, ERR_LIMIT, "a path is longer than %d bytes", PATH_MAX);
    return OK;
}

result file_user_folder(const char *variable, const char *fallback, struct path *out, struct err *err) {
    const char *base = getenv(variable);
    // The specification says to ignore a relative path.
    if (base && *base == '/') {
        return path_join(out, base, "cloister", err);
    }
    const char *home = getenv("HOME");
    REQUIRE(home && *home, err, ERR_NOT_FOUND, "neither %s nor HOME is set", variable);
    struct path in_home;
    TRY(path_join(&in_home, home, fallback, err));
    return path_join(out, in_home.text, "cloister", err);
}

void file_make_parents(struct path file) {
    for (char *slash = strchr(file.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(file.text, S_IRWXU);
        *slash = '/';
    }
}

void fd_close(int *fd) {
    if (*fd >= 0) {
        close(fd_take(fd));
    }
}

int fd_take(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

bool file_has_contents(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

bool file_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

result file_read_fd(int fd, const char *name, struct buf *out, struct err *err) {
    for (;;) {
        uint8_t step[READ_STEP_BYTES];
        ssize_t len = read(fd, step, sizeof step);
        if (len < 0 && errno == EINTR) {
            continue;
        }
        REQUIRE(len >= 0, err, ERR_IO, "cannot read %s: %s", name, strerror(errno));
        if (len == 0) {
            return OK;
        }
        buf_put(out, slice_new(step, (size_t)len));
        explicit_bzero(step, (size_t)len);
        TRY(buf_finish(out, name, err));
    }
}

result file_open(const char *path, int *fd, struct err *err) {
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(*fd >= 0 || errno != ENOENT, err, ERR_NOT_FOUND, "cannot read %s: there is no such file", path);
    REQUIRE(*fd >= 0, err, ERR_IO, "cannot read %s: %s", path, strerror(errno));
    return OK;
}

result file_read(const char *path, struct buf *out, struct err *err) {
    DEFER(fd_close) int fd = -1;
    TRY(file_open(path, &fd, err));
    return file_read_fd(fd, path, out, err);
}

result file_read_word(const char *path, char *out, size_t size, struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(WORD_FILE_MAX_BYTES);
    TRY(file_read(path, &text, err));
    TRY_CTX(text_decode(&text, err), err, "%s", path);
    struct slice word = slice_trim(buf_slice(&text));
    REQUIRE(word.len, err, ERR_MALFORMED, "%s is empty", path);
    for (size_t i = 0; i < word.len; i++) {
        REQUIRE(word.data[i] > ' ' && word.data[i] <= '~', err, ERR_MALFORMED,
                "%s should hold one word of ASCII, with no other lines or spaces", path);
    }
    REQUIRE(slice_to_text(word, out, size), err, ERR_LIMIT, "%s holds more than %zu characters", path, size - 1);
    return OK;
}

static bool write_durably(int fd, struct slice contents, mode_t mode) {
    while (contents.len) {
        ssize_t len = write(fd, contents.data, contents.len);
        if (len < 0 && errno != EINTR) {
            return false;
        }
        slice_take_up_to(&contents, len < 0 ? 0 : (size_t)len);
    }
    return fchmod(fd, mode) == 0 && fsync(fd) == 0;
}

static bool sync_folder_of(struct path path) {
    DEFER(fd_close) int fd = open(dirname(path.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && fsync(fd) == 0;
}

// Writes a file beside `path`, and gives it that name with `publish`, which is rename or link.
static result write_and_publish(const char *path, struct slice contents, mode_t mode,
                                int (*publish)(const char *, const char *), struct err *err) {
    struct path draft;
    int len = snprintf(draft.text, sizeof draft.text, "%s.XXXXXX", path);
    REQUIRE(len > 0 && (size_t)len < sizeof draft.text, err, ERR_LIMIT, "a path is longer than %d bytes", PATH_MAX);
    DEFER(fd_close) int fd = mkostemp(draft.text, O_CLOEXEC);
    REQUIRE(fd >= 0, err, ERR_IO, "cannot write %s: %s", path, strerror(errno));
    bool is_done = write_durably(fd, contents, mode) && publish(draft.text, path) == 0 && sync_folder_of(draft);
    int cause = errno;
    unlink(draft.text);
    REQUIRE(is_done || cause != EEXIST, err, ERR_CONFLICT, "%s already exists", path);
    REQUIRE(is_done, err, ERR_IO, "cannot write %s: %s", path, strerror(cause));
    return OK;
}

result file_replace(const char *path, struct slice contents, mode_t mode, struct err *err) {
    return write_and_publish(path, contents, mode, rename, err);
}

result file_create(const char *path, struct slice contents, mode_t mode, struct err *err) {
    return write_and_publish(path, contents, mode, link, err);
}
