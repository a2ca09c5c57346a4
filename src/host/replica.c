#include "host/replica.h"

#include "host/data_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_BYTES (64 * KIB)

DEFINE_FREEP(EVP_MD_CTX, EVP_MD_CTX_free)

// The root of a new file system counts as empty.
static const char *next_name(DIR *folder) {
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct slice name = slice_from_text(entry->d_name);
        if (!slice_is(name, ".") && !slice_is(name, "..") && !slice_is(name, "lost+found")) {
            return entry->d_name;
        }
    }
    return NULL;
}

result replica_begin(struct replica *replica, const char *path, struct err *err) {
    struct path blobs;
    TRY(path_join(&blobs, path, DATA_BLOBS_FOLDER, err));
    bool existed = file_exists(path);
    file_make_parents(blobs);
    // Making it again gives the reason if that has failed.
    bool is_there = mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
    DEFER(fd_close) int fd = is_there ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    DEFER(closedirp) DIR *folder = fd < 0 ? NULL : folder_open_at(fd, ".");
    REQUIRE(folder, err, ERR_IO, "cannot use the folder %s: %s; name one that you may write to", path, strerror(errno));
    REQUIRE(flock(fd, LOCK_EX | LOCK_NB) == 0 && !next_name(folder), err, ERR_CONFLICT,
            "%s is in use or not empty; name a new folder, or move this one away", path);
    *replica = (struct replica){.path = path, .fd = fd_take(&fd), .was_made = !existed};
    REQUIRE(mkdirat(replica->fd, DATA_BLOBS_FOLDER, S_IRWXU) == 0, err, ERR_IO, "cannot write in %s: %s", path,
            strerror(errno));
    return OK;
}

// Only hashes if `to_fd` is -1.
static result pour(struct replica *replica, const char *name, int from_fd, int to_fd, struct checksum *out,
                   struct err *err) {
    DEFER(EVP_MD_CTX_freep) EVP_MD_CTX *hash = EVP_MD_CTX_new();
    bool is_hashed = hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL);
    uint8_t step[STEP_BYTES];
    for (ssize_t len; is_hashed && (len = read(from_fd, step, sizeof step));) {
        REQUIRE(len > 0, err, ERR_IO, "cannot read %s: %s", name, strerror(errno));
        REQUIRE(to_fd < 0 || fd_write_all(to_fd, slice_new(step, (size_t)len)), err, ERR_IO, "cannot write %s/%s: %s",
                replica->path, name, strerror(errno));
        is_hashed = EVP_DigestUpdate(hash, step, (size_t)len);
        replica->bytes += (uint64_t)len;
    }
    REQUIRE(is_hashed && EVP_DigestFinal_ex(hash, out->bytes, NULL), err, ERR_INTERNAL, "cannot hash %s", name);
    return OK;
}

result replica_add(struct replica *replica, const char *name, int from_fd, struct checksum *out, struct err *err) {
    DEFER(fd_close) int fd = openat(replica->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE_SECRET);
    REQUIRE(fd >= 0, err, ERR_IO, "cannot write %s/%s: %s", replica->path, name, strerror(errno));
    TRY(pour(replica, name, from_fd, fd, out, err));
    // A network file system may report a failed write only here.
    REQUIRE(close(fd_take(&fd)) == 0, err, ERR_IO, "cannot write %s/%s: %s", replica->path, name, strerror(errno));
    return OK;
}

result replica_adopt(struct replica *replica, const char *name, struct checksum *out, struct err *err) {
    DEFER(fd_close) int fd = openat(replica->fd, name, O_RDONLY | O_CLOEXEC);
    REQUIRE(fd >= 0, err, ERR_IO, "cannot read %s/%s: %s", replica->path, name, strerror(errno));
    return pour(replica, name, fd, -1, out, err);
}

result replica_finish(struct replica *replica, const char *draft, const char *name, struct err *err) {
    int fd = replica->fd;
    REQUIRE(syncfs(fd) == 0 && renameat(fd, draft, fd, name) == 0 && fsync(fd) == 0, err, ERR_IO, "cannot write %s: %s",
            replica->path, strerror(errno));
    replica->is_finished = true;
    return OK;
}

static void remove_files(int parent_fd, const char *name) {
    DEFER(closedirp) DIR *folder = folder_open_at(parent_fd, name);
    int folder_fd = folder ? dirfd(folder) : -1;
    for (const char *file; folder_fd >= 0 && (file = next_name(folder));) {
        unlinkat(folder_fd, file, 0);
    }
}

void replica_end(struct replica *replica) {
    if (replica->fd >= 0 && !replica->is_finished) {
        remove_files(replica->fd, DATA_BLOBS_FOLDER);
        unlinkat(replica->fd, DATA_BLOBS_FOLDER, AT_REMOVEDIR);
        remove_files(replica->fd, ".");
        if (replica->was_made) {
            rmdir(replica->path);
        }
    }
    fd_close(&replica->fd);
}
