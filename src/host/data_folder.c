#include "host/data_folder.h"

#include "host/authority.h"
#include "local/data_files.h"
#include "local/file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_MODE 0700
#define TOKEN_RANDOM_BYTES 32

struct data_folder {
    struct path path;
    int locked_fd;
    int blobs_fd;
};

// A parent that cannot be made shows in the failure of the last step.
static bool make_folders(struct path path) {
    for (char *slash = strchr(path.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path.text, FOLDER_MODE);
        *slash = '/';
    }
    return mkdir(path.text, FOLDER_MODE) == 0 || errno == EEXIST;
}

static result open_folder(const struct path *path, int *fd, struct err *err) {
    *fd = make_folders(*path) ? open(path->text, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    REQUIRE(*fd >= 0, err, ERR_IO, "cannot use the folder %s: %s", path->text, strerror(errno));
    return OK;
}

static result lock_folder(struct data_folder *folder, struct err *err) {
    DEFER(fd_close) int fd = -1;
    TRY(open_folder(&folder->path, &fd, err));
    if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        REQUIRE(errno == EWOULDBLOCK, err, ERR_IO, "cannot lock %s: %s", folder->path.text, strerror(errno));
        return FAIL(err, ERR_CONFLICT, "another server is using %s; stop it, or choose another folder with --data",
                    folder->path.text);
    }
    folder->locked_fd = fd_take(&fd);
    return OK;
}

result data_folder_open(const char *path, struct data_folder **out, struct err *err) {
    DEFER(data_folder_closep) struct data_folder *folder = calloc(1, sizeof *folder);
    REQUIRE_MEMORY(folder, err);
    folder->locked_fd = folder->blobs_fd = -1;
    REQUIRE(slice_to_text(slice_from_text(path), folder->path.text, sizeof folder->path.text), err, ERR_LIMIT,
            "the data folder's path is longer than %d bytes", PATH_MAX);
    TRY(lock_folder(folder, err));
    unlinkat(folder->locked_fd, DATA_URL_FILE, 0);
    struct path blobs;
    TRY(path_join(&blobs, path, DATA_BLOBS_FOLDER, err));
    TRY(open_folder(&blobs, &folder->blobs_fd, err));
    *out = TAKE(folder);
    return OK;
}

void data_folder_close(struct data_folder *folder) {
    if (folder->locked_fd >= 0) {
        unlinkat(folder->locked_fd, DATA_URL_FILE, 0);
    }
    fd_close(&folder->blobs_fd);
    fd_close(&folder->locked_fd);
    free(folder);
}

result data_folder_authority(const struct data_folder *folder, struct buf *cert, struct buf *key, struct err *err) {
    struct path cert_path;
    struct path key_path;
    TRY(path_join(&cert_path, folder->path.text, DATA_CA_FILE, err));
    TRY(path_join(&key_path, folder->path.text, DATA_CA_KEY_FILE, err));
    REQUIRE(renameat(folder->locked_fd, DATA_CA_SET_ASIDE_FILE, folder->locked_fd, DATA_CA_FILE) == 0 ||
                errno == ENOENT,
            err, ERR_IO, "cannot restore %s: %s", cert_path.text, strerror(errno));
    return authority_load(cert_path.text, key_path.text, cert, key, err);
}

static bool has_file(const struct data_folder *folder, const char *name) {
    return faccessat(folder->locked_fd, name, F_OK, 0) == 0;
}

result data_folder_publish_authority(const struct data_folder *folder, struct slice chain, struct err *err) {
    struct path path;
    TRY(path_join(&path, folder->path.text, DATA_CA_FILE, err));
    if (has_file(folder, DATA_CA_KEY_FILE) && has_file(folder, DATA_CA_FILE) &&
        !has_file(folder, DATA_CA_SET_ASIDE_FILE)) {
        REQUIRE(renameat(folder->locked_fd, DATA_CA_FILE, folder->locked_fd, DATA_CA_SET_ASIDE_FILE) == 0, err, ERR_IO,
                "cannot set %s aside: %s", path.text, strerror(errno));
    }
    return authority_publish(path.text, chain, err);
}

static result make_admin_token(const char *path, struct err *err) {
    uint8_t random[TOKEN_RANDOM_BYTES];
    REQUIRE(RAND_priv_bytes(random, sizeof random) == 1, err, ERR_INTERNAL, "no random bytes for the admin token");
    DEFER(buf_free) struct buf line = buf_with_limit(TOKEN_MAX_BYTES);
    buf_put_text(&line, "cloister-admin-");
    buf_put_hex(&line, SLICE_OF(random));
    buf_put_text(&line, "\n");
    TRY(buf_finish(&line, "the admin token", err));
    return file_create(path, buf_slice(&line), FILE_MODE_SECRET, err);
}

result data_folder_admin_token(const struct data_folder *folder, struct buf *token, struct err *err) {
    struct path path;
    TRY(path_join(&path, folder->path.text, DATA_TOKEN_FILE, err));
    if (!file_exists(path.text)) {
        TRY(make_admin_token(path.text, err));
    }
    char word[TOKEN_MAX_BYTES];
    TRY(file_read_word(path.text, word, sizeof word, err));
    REQUIRE(strlen(word) >= DATA_TOKEN_MIN_BYTES, err, ERR_MALFORMED,
            "the token in %s is shorter than %d characters; delete the file to get a new one", path.text,
            DATA_TOKEN_MIN_BYTES);
    buf_put_text(token, word);
    return buf_finish(token, "the admin token", err);
}

result data_folder_simulated_key(const struct data_folder *folder, struct buf *key, struct err *err) {
    struct path path;
    TRY(path_join(&path, folder->path.text, DATA_SIMULATED_KEY_FILE, err));
    if (!file_exists(path.text)) {
        uint8_t random[DATA_SIMULATED_KEY_BYTES];
        REQUIRE(RAND_priv_bytes(random, sizeof random) == 1, err, ERR_INTERNAL, "no random bytes for the sealing key");
        TRY(file_create(path.text, SLICE_OF(random), FILE_MODE_SECRET, err));
    }
    TRY(file_read(path.text, key, err));
    REQUIRE(key->len == DATA_SIMULATED_KEY_BYTES, err, ERR_MALFORMED,
            "%s is damaged: it has %zu bytes instead of %d; restore it from a backup", path.text, key->len,
            DATA_SIMULATED_KEY_BYTES);
    return OK;
}

int data_folder_blobs(const struct data_folder *folder) {
    return folder->blobs_fd;
}

result data_folder_publish_url(const struct data_folder *folder, const char *url, struct err *err) {
    struct path path;
    TRY(path_join(&path, folder->path.text, DATA_URL_FILE, err));
    DEFER(buf_free) struct buf line = buf_with_limit(DATA_URL_MAX_BYTES);
    buf_printf(&line, "%s\n", url);
    TRY(buf_finish(&line, "the URL", err));
    return file_replace(path.text, buf_slice(&line), FILE_MODE_PUBLIC, err);
}
