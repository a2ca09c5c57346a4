// Every call gets a new instance, so nothing here is freed.
#include "tinkerer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void *needed(void *block) {
    if (!block) {
        abort();
    }
    return block;
}

static const char *text_of(const tinkerer_string_t *string) {
    return needed(strndup((const char *)string->ptr, string->len));
}

static int32_t error_of(int status) {
    return status < 0 ? errno : 0;
}

static bool succeeded(bool is_ok, int32_t *error) {
    *error = errno;
    return is_ok;
}

bool exports_tinkerer_write(tinkerer_string_t *path, tinkerer_open_flags_t how, uint32_t offset,
                            tinkerer_string_t *text, uint64_t *ret, int32_t *err) {
    int flags = (how & TINKERER_OPEN_FLAGS_CREATE ? O_CREAT : 0) | (how & TINKERER_OPEN_FLAGS_EXCLUSIVE ? O_EXCL : 0) |
                (how & TINKERER_OPEN_FLAGS_TRUNCATE ? O_TRUNC : 0) | (how & TINKERER_OPEN_FLAGS_APPEND ? O_APPEND : 0);
    int file = open(text_of(path), O_WRONLY | flags, 0666);
    if (file < 0 || lseek(file, offset, SEEK_SET) < 0) {
        return succeeded(false, err);
    }
    for (size_t done = 0; done < text->len;) {
        ssize_t count = write(file, text->ptr + done, text->len - done);
        if (count <= 0) {
            return succeeded(false, err);
        }
        done += (size_t)count;
    }
    *ret = (uint64_t)lseek(file, 0, SEEK_CUR);
    return succeeded(close(file) == 0, err);
}

bool exports_tinkerer_read(tinkerer_string_t *path, uint32_t offset, uint32_t len, tinkerer_list_u8_t *ret,
                           int32_t *err) {
    *ret = (tinkerer_list_u8_t){needed(malloc(len + 1)), 0};
    int file = open(text_of(path), O_RDONLY);
    ssize_t count = file < 0 ? -1 : 1;
    while (count > 0 && ret->len < len) {
        count = pread(file, ret->ptr + ret->len, len - ret->len, (off_t)offset + ret->len);
        ret->len += count > 0 ? (size_t)count : 0;
    }
    return succeeded(count >= 0, err);
}

int32_t exports_tinkerer_resize(tinkerer_string_t *path, uint32_t size) {
    return error_of(truncate(text_of(path), size));
}

bool exports_tinkerer_size(tinkerer_string_t *path, tinkerer_option_u64_t *ret, int32_t *err) {
    struct stat status = {0};
    bool is_found = stat(text_of(path), &status) == 0;
    *ret = (tinkerer_option_u64_t){S_ISREG(status.st_mode), (uint64_t)status.st_size};
    return succeeded(is_found, err);
}

bool exports_tinkerer_names(tinkerer_string_t *path, tinkerer_list_string_t *ret, int32_t *err) {
    struct dirent **entries = NULL;
    int count = scandir(text_of(path), &entries, NULL, alphasort);
    if (count < 0) {
        return succeeded(false, err);
    }
    *ret = (tinkerer_list_string_t){needed(calloc((size_t)count + 1, sizeof *ret->ptr)), (size_t)count};
    for (int i = 0; i < count; i++) {
        tinkerer_string_dup(&ret->ptr[i], entries[i]->d_name);
    }
    return true;
}

int32_t exports_tinkerer_make_folder(tinkerer_string_t *path) {
    return error_of(mkdir(text_of(path), 0777));
}

int32_t exports_tinkerer_remove_folder(tinkerer_string_t *path) {
    return error_of(rmdir(text_of(path)));
}

int32_t exports_tinkerer_remove_file(tinkerer_string_t *path) {
    return error_of(unlink(text_of(path)));
}

int32_t exports_tinkerer_rename(tinkerer_string_t *path, tinkerer_string_t *to) {
    return error_of(rename(text_of(path), text_of(to)));
}
