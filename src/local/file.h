// Whole files, read and written with blocking calls. Every error names the file.
#pragma once

#include "base/buf.h"

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

#define FILE_MODE_SECRET 0600
#define FILE_MODE_PUBLIC 0644

struct path {
    char text[PATH_MAX];
};

RESULT path_join(struct path *out, const char *folder, const char *name, struct err *err);
// Our folder under the one that an XDG variable names, or else under `fallback` in the user's home.
RESULT file_user_folder(const char *variable, const char *fallback, struct path *out, struct err *err);
// Makes the folders that lead to a file, for their owner alone. One that cannot be made shows when the file is written.
void file_make_parents(struct path file);

// Closes a descriptor unless it is -1, and sets it to -1. For DEFER too.
void fd_close(int *fd);
// Moves a descriptor out of a DEFER variable.
int fd_take(int *fd);
// False leaves the reason in errno.
MUST_USE bool fd_write_all(int fd, struct slice contents);

DEFINE_FREEP(DIR, closedir)
// Opens a folder, relative to `parent_fd`, for listing. It follows no link. NULL leaves the reason in errno.
DIR *folder_open_at(int parent_fd, const char *name);

bool file_exists(const char *path);
bool file_has_contents(const char *path);
// Opens it for reading. Here and below, a missing file is ERR_NOT_FOUND.
RESULT file_open(const char *path, int *fd, struct err *err);
// Both append until the end of the input, within the buffer's limit.
RESULT file_read(const char *path, struct buf *out, struct err *err);
RESULT file_read_fd(int fd, const char *name, struct buf *out, struct err *err);
// Reads a file that holds one word of printable ASCII, such as a token, into a C string. Space around it is dropped.
RESULT file_read_word(const char *path, char *out, size_t size, struct err *err);

// Both are atomic and durable. file_create fails with ERR_CONFLICT if the name is taken.
RESULT file_replace(const char *path, struct slice contents, mode_t mode, struct err *err);
RESULT file_create(const char *path, struct slice contents, mode_t mode, struct err *err);
