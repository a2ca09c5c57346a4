#include "local/file.h"

#include "local/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_STEP_BYTES (16 * KIB)
#define WORD_FILE_MAX_BYTES (64 * KIB)
#define DRAFT_SUFFIX ".cloister-draft"
#define OWN_DESCRIPTORS "/proc/self/fd"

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

DIR *folder_open_at(int parent_fd, const char *name) {
    DEFER(fd_close) int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder) {
        fd_take(&fd);
    }
    return folder;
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

bool fd_write_all(int fd, struct slice contents) {
    while (contents.len) {
        ssize_t len = write(fd, contents.data, contents.len);
        if (len < 0 && errno != EINTR) {
            return false;
        }
        slice_take_up_to(&contents, len < 0 ? 0 : (size_t)len);
    }
    return true;
}

static bool write_durably(int fd, struct slice contents, mode_t mode) {
    return fd_write_all(fd, contents) && fchmod(fd, mode) == 0 && fsync(fd) == 0;
}

// Where the file system has no locks, writers of one file must take turns by themselves.
static void lock(int fd) {
    while (flock(fd, LOCK_EX) != 0 && errno == EINTR) {
    }
}

static bool has_name(int fd, const char *name) {
    struct stat opened;
    struct stat named;
    return fstat(fd, &opened) == 0 && lstat(name, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

// A writer locks its draft, so one that still has its name when the lock comes free was left by a killed writer.
static bool await_or_remove_draft(const char *draft) {
    DEFER(fd_close) int fd = open(draft, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT;
    }
    lock(fd);
    return !has_name(fd, draft) || unlink(draft) == 0;
}

static bool give_name(int unnamed, const char *name) {
    char self[sizeof OWN_DESCRIPTORS "/2147483647"];
    (void)snprintf(self, sizeof self, OWN_DESCRIPTORS "/%d", unnamed);
    return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

// Takes the name `draft` for the file `*fd`, or for a new one if that is -1.
static bool claim_draft(int *fd, const char *draft) {
    if (*fd >= 0) {
        lock(*fd);
    }
    for (;;) {
        DEFER(fd_close) int fresh =
            *fd < 0 ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE_SECRET) : -1;
        if (fresh >= 0) {
            lock(fresh);
            // Before the lock, another writer may have taken it for a killed one's.
            if (has_name(fresh, draft)) {
                *fd = fd_take(&fresh);
                return true;
            }
        } else if (*fd >= 0 && give_name(*fd, draft)) {
            return true;
        } else if (errno != EEXIST || !await_or_remove_draft(draft)) {
            return false;
        }
    }
}

// Where the file system can, the file has no name until it is whole, so that a kill leaves nothing behind. But only a
// named file can replace another. That name is always the same, so the next writer removes what a kill has left.
static bool write_in_folder(const char *folder, const char *path, const char *draft, struct slice contents, mode_t mode,
                            bool replaces) {
    bool can_name = access(OWN_DESCRIPTORS, X_OK) == 0;
    DEFER(fd_close) int fd = can_name ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE_SECRET) : -1;
    bool is_unnamed = fd >= 0;
    if (is_unnamed && !write_durably(fd, contents, mode)) {
        return false;
    }
    if (is_unnamed && !replaces) {
        return give_name(fd, path);
    }
    if (!claim_draft(&fd, draft)) {
        return false;
    }
    bool is_done = (is_unnamed || write_durably(fd, contents, mode)) && (replaces ? rename : link)(draft, path) == 0;
    int cause = errno;
    if (has_name(fd, draft)) {
        unlink(draft);
    }
    errno = cause;
    return is_done;
}

static bool sync_folder(const char *folder) {
    DEFER(fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && fsync(fd) == 0;
}

static result write_file(const char *path, struct slice contents, mode_t mode, bool replaces, struct err *err) {
    struct path draft;
    int len = snprintf(draft.text, sizeof draft.text, "%s" DRAFT_SUFFIX, path);
    REQUIRE(len > 0 && (size_t)len < sizeof draft.text, err, ERR_LIMIT, "a path is longer than %d bytes", PATH_MAX);
    struct path room = draft;
    const char *folder = dirname(room.text);
    bool is_done = write_in_folder(folder, path, draft.text, contents, mode, replaces) && sync_folder(folder);
    REQUIRE(is_done || errno != EEXIST, err, ERR_CONFLICT, "%s already exists", path);
    REQUIRE(is_done, err, ERR_IO, "cannot write %s: %s", path, strerror(errno));
    return OK;
}

result file_replace(const char *path, struct slice contents, mode_t mode, struct err *err) {
    return write_file(path, contents, mode, true, err);
}

result file_create(const char *path, struct slice contents, mode_t mode, struct err *err) {
    return write_file(path, contents, mode, false, err);
}
