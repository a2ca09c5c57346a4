#include "filer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_BYTES 65536

static int slots[4] = {-1, -1, -1, -1};
static const filer_step_t *step;
static char *path;
static char *text;
static FILE *out;

static void *allocate(size_t size) {
    void *block = calloc(size + 1, 1);
    if (!block) {
        abort();
    }
    return block;
}

static char *pattern(size_t size) {
    char *bytes = allocate(size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = text[i % step->text.len];
    }
    return bytes;
}

static uint32_t crc_of(const uint8_t *bytes, size_t size) {
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        }
    }
    return ~crc;
}

static bool is(const char *action) {
    return step->action.len == strlen(action) && !memcmp(step->action.ptr, action, step->action.len);
}

static int flag(char letter, int value) {
    return strchr(text, letter) ? value : 0;
}

static bool open_slot(int *slot) {
    close(*slot);
    int access = strchr(text, 'w') ? (strchr(text, 'r') ? O_RDWR : O_WRONLY) : O_RDONLY;
    *slot = open(path, access | flag('c', O_CREAT) | flag('x', O_EXCL) | flag('t', O_TRUNC) | flag('a', O_APPEND) |
                           flag('d', O_DIRECTORY) | flag('s', O_SYNC));
    return *slot >= 0;
}

// Without an offset, it goes through a stream.
static bool transfer(int fd, bool writes, bool has_offset) {
    char *bytes = writes ? pattern(step->size) : allocate(step->size);
    size_t done = 0;
    ssize_t count = 1;
    while (done < step->size && count > 0) {
        size_t rest = step->size - done;
        off_t offset = (off_t)(step->offset + done);
        if (writes) {
            count = has_offset ? pwrite(fd, bytes + done, rest, offset) : write(fd, bytes + done, rest);
        } else {
            count = has_offset ? pread(fd, bytes + done, rest, offset) : read(fd, bytes + done, rest);
        }
        done += count > 0 ? (size_t)count : 0;
    }
    if (!writes) {
        fprintf(out, "%zu %u", done, crc_of((uint8_t *)bytes, done));
    }
    free(bytes);
    return count >= 0;
}

static bool describe(int status, const struct stat *info) {
    if (status == 0 && S_ISDIR(info->st_mode)) {
        fputs("directory", out);
    } else if (status == 0) {
        fprintf(out, "%s %lld %llu", S_ISLNK(info->st_mode) ? "symlink" : "file", info->st_size, info->st_nlink);
    }
    return status == 0;
}

static bool list(void) {
    DIR *directory = opendir(path);
    if (!directory) {
        return false;
    }
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            fprintf(out, "%s%s ", entry->d_name, entry->d_type == DT_DIR ? "/" : "");
        }
    }
    return closedir(directory) == 0;
}

// With stdio, and a piece at a time. To check, it gives how many bytes the file has, or where they begin to differ.
static bool stream_pattern(const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) {
        return false;
    }
    size_t piece = PIECE_BYTES / step->text.len * step->text.len;
    char *bytes = pattern(piece);
    char *found = allocate(piece);
    uint64_t done = 0;
    for (size_t count = 1; count; done += count) {
        if (*mode == 'r') {
            count = fread(found, 1, piece, file);
            count = memcmp(found, bytes, count) ? 0 : count;
        } else {
            count = ferror(file) ? 0 : fwrite(bytes, 1, step->size - done < piece ? step->size - done : piece, file);
        }
    }
    if (*mode == 'r') {
        fprintf(out, "%llu", done);
    }
    free(bytes);
    free(found);
    bool is_sound = !ferror(file);
    return fclose(file) == 0 && is_sound;
}

static bool read_link(void) {
    char target[256];
    ssize_t len = readlink(path, target, sizeof target);
    return len >= 0 && fprintf(out, "%.*s", (int)len, target) >= 0;
}

// It waits until another call has made the file.
static bool await_file(void) {
    while (access(path, F_OK) != 0) {
        usleep(1000);
    }
    return true;
}

static bool run_step(void) {
    int *slot = &slots[step->slot % 4];
    struct stat info;
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {(time_t)step->offset, (long)step->size}};
    if (is("trap")) {
        abort();
    }
    // clang-format off
    return is("open") ? open_slot(slot)
         : is("close") ? (close(*slot), *slot = -1)
         : is("read") ? transfer(*slot, false, false)
         : is("pread") ? transfer(*slot, false, true)
         : is("write") ? transfer(*slot, true, false)
         : is("pwrite") ? transfer(*slot, true, true)
         : is("seek") ? lseek(*slot, (off_t)step->offset, SEEK_SET) >= 0
         : is("resize") ? ftruncate(*slot, (off_t)step->size) == 0
         : is("sync") ? fsync(*slot) == 0 && fdatasync(*slot) == 0
         : is("advise") ? posix_fadvise(*slot, 0, 0, POSIX_FADV_SEQUENTIAL) == 0
         : is("fstat") ? describe(fstat(*slot, &info), &info)
         : is("stat") ? describe(stat(path, &info), &info)
         : is("lstat") ? describe(lstat(path, &info), &info)
         : is("inode") ? stat(path, &info) == 0 && fprintf(out, "%llu", info.st_ino)
         : is("time") ? stat(path, &info) == 0 && fprintf(out, "%lld.%09ld", info.st_mtim.tv_sec, info.st_mtim.tv_nsec)
         : is("set-time") ? (*path ? utimensat(AT_FDCWD, path, times, 0) : futimens(*slot, times)) == 0
         : is("mkdir") ? mkdir(path, 0777) == 0
         : is("rmdir") ? rmdir(path) == 0
         : is("unlink") ? unlink(path) == 0
         : is("rename") ? rename(path, text) == 0
         : is("link") ? link(path, text) == 0
         : is("symlink") ? symlink(text, path) == 0
         : is("readlink") ? read_link()
         : is("list") ? list()
         : is("put") ? stream_pattern("w")
         : is("append") ? stream_pattern("a")
         : is("check") ? stream_pattern("r")
         : is("await") ? await_file()
         : (abort(), false);
    // clang-format on
}

void exports_filer_run(filer_list_step_t *steps, filer_list_string_t *ret) {
    *ret = (filer_list_string_t){allocate(steps->len * sizeof *ret->ptr), steps->len};
    for (size_t i = 0; i < steps->len; i++) {
        step = &steps->ptr[i];
        path = memcpy(allocate(step->path.len), step->path.ptr, step->path.len);
        text = memcpy(allocate(step->text.len), step->text.ptr, step->text.len);
        char *line = NULL;
        size_t len = 0;
        out = open_memstream(&line, &len);
        if (!run_step()) {
            int error = errno;
            fprintf(out, "!%d", error);
        }
        fclose(out);
        filer_string_dup_n(&ret->ptr[i], line, len);
        free(line);
        free(path);
        free(text);
    }
}
